// Processes, threads and tracks, known by keys that come from the trace. Ids are given in key
// order once all are known, so they do not depend on which thread met an entity first.
#pragma once

#include "base/map.h"

enum { ENTITY_NONE, ENTITY_PROCESS, ENTITY_THREAD, ENTITY_FORMAT /* and up: a format's tracks */ };

typedef struct EntityKey {
    int64_t kind, first, second, third;
} EntityKey;

static inline EntityKey process_key(int64_t pid) {
    return (EntityKey){ENTITY_PROCESS, pid, 0, 0};
}

// `pid` may be UNKNOWN.
static inline EntityKey thread_key(int64_t pid, int64_t tid) {
    return (EntityKey){ENTITY_THREAD, pid, tid, 0};
}

typedef struct Entity {
    EntityKey key, parent;
    const char *track_type; // NULL for a process or thread that has no track of its own
    char *name;
    int64_t named_at;
    int64_t track_id, parent_id, upid, utid; // once sealed; each may be UNKNOWN
} Entity;

// A zeroed set is empty. Running out of memory sets `failed`, and sealing then fails.
typedef struct Entities {
    Map by_key;
    VEC(Entity *) sorted;
    Entity *recent[ENTITY_FORMAT + 1]; // neighbouring records tend to name the same ones
    Entity spare;                      // takes the changes when memory has run out
    bool failed;
} Entities;

// Adds the entity if it is new, and with a thread its process. Never NULL.
Entity *entities_add(Entities *set, EntityKey key);
// Of the names given, the one with the highest `rank` stays. An empty name is none.
void entities_name(Entities *set, Entity *entity, weft_text name, int64_t rank);
void entities_absorb(Entities *set, const Entities *other);
bool entities_seal(Entities *set);
// NULL if there is none.
const Entity *entities_find(const Entities *set, EntityKey key);
void entities_free(Entities *set);
