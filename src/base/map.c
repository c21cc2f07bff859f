#include "base/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(weft_text bytes) {
    return XXH3_64bits(bytes.data, bytes.size);
}

// The key's slot, or the empty one where it belongs.
static MapEntry **find_slot(const Map *map, weft_text key, uint64_t hash) {
    for (size_t at = hash;; at++) {
        MapEntry **slot = &map->slots[at & (map->slot_count - 1)];
        const MapEntry *entry = *slot;
        if (!entry || (entry->hash == hash && entry->key.size == key.size &&
                       memcmp(entry->key.data, key.data, key.size) == 0))
            return slot;
    }
}

static bool grow(Map *map) {
    size_t slot_count = map->slot_count ? map->slot_count * 2 : 16;
    MapEntry **slots = calloc(slot_count, sizeof(MapEntry *));
    if (!slots)
        return false;
    free(map->slots);
    map->slots = slots;
    map->slot_count = slot_count;
    for (size_t i = 0; i < map->entries.count; i++) {
        MapEntry *entry = map->entries.items[i];
        *find_slot(map, entry->key, entry->hash) = entry;
    }
    return true;
}

void *map_find(const Map *map, weft_text key) {
    MapEntry *entry = map->slots ? *find_slot(map, key, hash_bytes(key)) : NULL;
    return entry ? entry->value : NULL;
}

void *map_put(Map *map, weft_text key, size_t value_size, bool *added) {
    if (map->entries.count * 2 >= map->slot_count && !grow(map))
        return NULL;
    uint64_t hash = hash_bytes(key);
    MapEntry **slot = find_slot(map, key, hash);
    if (added)
        *added = !*slot;
    if (!*slot) {
        MapEntry *entry = arena_alloc(&map->arena, 1, sizeof *entry + value_size);
        key.data = arena_copy(&map->arena, key.data, key.size);
        if (!entry || !key.data || !vec_push(&map->entries, entry))
            return NULL;
        entry->key = key;
        entry->hash = hash;
        *slot = entry;
    }
    return (*slot)->value;
}

void map_free(Map *map) {
    vec_free(&map->entries);
    free(map->slots);
    arena_free(&map->arena);
    *map = (Map){0};
}
