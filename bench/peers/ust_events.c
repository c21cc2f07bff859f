// Usage: ust_events COUNT
// Two threads emit COUNT LTTng-UST events between them.
#include <pthread.h>
#include <stdlib.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "ust_events.h"

static void *emit(void *count) {
    static const char *const names[] = {"parse", "plan query", "scan", "write results to disk"};
    static const int depths[] = {3, 14, 159, 26};
    unsigned seed = 1;
    for (long id = 0, left = *(long *)count; left > 0; id++, left -= 2) {
        int chance = rand_r(&seed);
        lttng_ust_tracepoint(demo, task_begin, id, names[chance % 4]);
        if (chance / 4 % 2 && left > 2) {
            lttng_ust_tracepoint(demo, sample, chance / 1e7, depths, chance / 8 % 5);
            left--;
        }
        lttng_ust_tracepoint(demo, task_end, id, -(chance / 64 % 3));
    }
    return NULL;
}

int main(int count, char **arguments) {
    long each = count == 2 ? strtol(arguments[1], NULL, 10) / 2 : 0;
    pthread_t other;
    if (!each || pthread_create(&other, NULL, emit, &each) != 0)
        return 2;
    emit(&each);
    return pthread_join(other, NULL);
}
