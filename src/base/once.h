// Work that is done when first needed and then shared. A failure is not remembered.
#pragma once

#include <pthread.h>

#include "base/common.h"

typedef struct Once {
    pthread_mutex_t lock;
    bool done;
} Once;

#define ONCE_INIT ((Once){.lock = PTHREAD_MUTEX_INITIALIZER})

static inline bool once_run(Once *once, bool (*work)(weft_trace *, weft_error *), weft_trace *trace,
                            weft_error *error) {
    pthread_mutex_lock(&once->lock);
    bool done = once->done || work(trace, error);
    once->done = done;
    pthread_mutex_unlock(&once->lock);
    return done;
}
