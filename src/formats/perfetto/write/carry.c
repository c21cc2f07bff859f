#include "formats/perfetto/write/carry.h"

uint64_t carried_thread_uuid(const Carried *carried, int64_t pid, int64_t tid) {
    int64_t key[] = {pid, tid};
    const uint64_t *uuid = map_find(&carried->thread_uuids, KEY_OF(key));
    return uuid ? *uuid : 0;
}

void carried_free(Carried *carried) {
    map_free(&carried->thread_uuids);
}
