// A hash map from bytes to zeroed values that never move. A zeroed Map is empty.
// Keys that are structs must have no padding.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

typedef struct MapEntry {
    weft_text key; // a copy, aligned and followed by a NUL
    uint64_t hash;
    uint64_t value[];
} MapEntry;

typedef struct Map {
    VEC(MapEntry *) entries; // in the order they were added
    MapEntry **slots;
    size_t slot_count;
    Arena arena;
} Map;

#define KEY_OF(object) ((weft_text){(const char *)&(object), sizeof(object)})

uint64_t hash_bytes(weft_text bytes);

// The key's value, or NULL.
void *map_find(const Map *map, weft_text key);
// The key's value, added if it is new; NULL when memory runs out. `added` may be NULL.
void *map_put(Map *map, weft_text key, size_t value_size, bool *added);

static inline size_t map_count(const Map *map) {
    return map->entries.count;
}

static inline void *map_value(const Map *map, size_t index) {
    return map->entries.items[index]->value;
}

static inline weft_text map_key(const Map *map, size_t index) {
    return map->entries.items[index]->key;
}

void map_free(Map *map);
