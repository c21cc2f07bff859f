// Reading the machine's clocks.
#pragma once

#include <time.h>

#include "base/common.h"

static inline int64_t clock_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}
