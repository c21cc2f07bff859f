// A made-up NPU driver that reports two counters through Arm NN's profiling protocol.
//
//   weft record armnn -o npu.armnn -- send_counters    to a tool, which chooses what is sampled
//   send_counters npu.armnn                            straight to a file
#include <stdio.h>
#include <time.h>

#include <weft/armnn.h>

enum { NPU = 1, CORES = 2, CAPTURES = 20 };
enum { BUSY_CYCLES = 0, TEMPERATURE = BUSY_CYCLES + CORES, UID_COUNT };

static weft_status describe(weft_armnn *sender, weft_error *error) {
    weft_armnn_counter busy = {
        .size = sizeof busy,
        .category = "npu",
        .name = "Busy cycles",
        .units = "cycles",
        .uid = BUSY_CYCLES,
        .device = NPU, // so it has a uid for each core
    };
    weft_armnn_counter temperature = {
        .size = sizeof temperature,
        .category = "npu",
        .name = "Temperature",
        .units = "celsius",
        .multiplier = 0.001,
        .uid = TEMPERATURE,
        .is_absolute = true,
    };
    if (weft_armnn_add_device(sender, NPU, "Example NPU", CORES, error) ||
        weft_armnn_add_category(sender, "npu", 0, 0, error) ||
        weft_armnn_add_counter(sender, &busy, error))
        return error->status;
    return weft_armnn_add_counter(sender, &temperature, error);
}

// With no tool to ask for them, the driver sends its directory and selection unasked.
static weft_status open_file(weft_armnn *sender, const char *path, weft_error *error) {
    static const uint16_t all[] = {BUSY_CYCLES, BUSY_CYCLES + 1, TEMPERATURE};
    if (weft_armnn_open_file(sender, path, error) || weft_armnn_send_metadata(sender, error) ||
        weft_armnn_send_directory(sender, error))
        return error->status;
    return weft_armnn_send_selection(sender, 1000, all, UID_COUNT, error);
}

static weft_status capture(weft_armnn *sender, uint32_t tick, weft_error *error) {
    uint32_t period_us;
    const uint16_t *uids;
    bool is_idle = !weft_armnn_selection(sender, &period_us, &uids);
    if (weft_armnn_poll(sender, is_idle && !tick ? 1000 : 0,
                        error)) // the first selection is awaited
        return error->status;
    size_t count = weft_armnn_selection(sender, &period_us, &uids);

    weft_armnn_sample samples[UID_COUNT];
    for (size_t i = 0; i < count; i++) {
        uint32_t value = uids[i] == TEMPERATURE ? 40000 + 250 * tick : 1000U * (uids[i] + 1U);
        samples[i] = (weft_armnn_sample){uids[i], value};
    }
    struct timespec now, period = {period_us / 1000000, period_us % 1000000 * 1000L};
    nanosleep(&period, NULL);
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return count ? weft_armnn_send_capture(sender, ns, samples, count, error) : WEFT_OK;
}

int main(int count, char **arguments) {
    weft_armnn *sender;
    weft_error error;
    bool failed = weft_armnn_create(NULL, &sender, &error) || describe(sender, &error) ||
                  (count > 1 ? open_file(sender, arguments[1], &error)
                             : weft_armnn_connect(sender, 3000, &error));
    for (uint32_t tick = 0; !failed && tick < CAPTURES; tick++)
        failed = capture(sender, tick, &error);
    if (weft_armnn_close(sender, failed ? NULL : &error) || failed) {
        fprintf(stderr, "send_counters: %s\n", error.message);
        return 1;
    }
    return 0;
}
