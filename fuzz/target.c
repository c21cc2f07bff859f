// The libFuzzer target, built once for each FUZZED_FORMAT.
#include "exercise.h"

#ifndef FUZZED_FORMAT
#define FUZZED_FORMAT NULL // whatever is detected
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    exercise((weft_text){(const char *)data, size}, FUZZED_FORMAT);
    return 0;
}
