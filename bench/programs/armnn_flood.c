// Sends captures to a listening tool as fast as the sender can. Sample n has the value n, so a loss
// shows in the sum. Usage: armnn_flood CAPTURES
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <weft/armnn.h>

#define CORES 8

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

int main(int count, char **arguments) {
    if (count != 2) {
        fputs("Usage: armnn_flood CAPTURES\n", stderr);
        return 2;
    }
    weft_armnn *sender;
    weft_error error;
    weft_armnn_options options = {.size = sizeof options, .wait_ms = -1};
    weft_armnn_counter counter = {
        .size = sizeof counter, .category = "flood", .name = "Number", .cores = CORES};
    bool failed = weft_armnn_create(&options, &sender, &error) ||
                  weft_armnn_add_category(sender, "flood", 0, 0, &error) ||
                  weft_armnn_add_counter(sender, &counter, &error) ||
                  weft_armnn_connect(sender, 10000, &error);
    uint32_t number = 0;
    for (uint64_t left = strtoull(arguments[1], NULL, 10); !failed && left; left--) {
        weft_armnn_sample samples[CORES];
        for (uint16_t core = 0; core < CORES; core++)
            samples[core] = (weft_armnn_sample){core, number++};
        failed = weft_armnn_send_capture(sender, now(), samples, CORES, &error);
    }
    if (weft_armnn_close(sender, failed ? NULL : &error) || failed) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    return 0;
}
