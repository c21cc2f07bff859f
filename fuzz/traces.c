// The fuzzer of trace files. --target=NAME chooses a format; any other name leaves it to detection.
#include "base/text.h"
#include "exercise.h"

static const char *target = "";
static Effort effort = EFFORT_SAMPLED;

// libFuzzer passes over the flags that start with two dashes.
int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    for (int i = 1; i < *count; i++) {
        const char *argument = (*arguments)[i];
        if (text_starts_with(text_of(argument), "--target="))
            target = argument + strlen("--target=");
        if (strcmp(argument, "--full") == 0)
            effort = EFFORT_FULL;
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    exercise((weft_text){(const char *)data, size}, target, effort);
    return 0;
}
