#include "timeline/entities.h"

#include "base/text.h"

Entity *entities_add(Entities *set, EntityKey key) {
    Entity **recent = &set->recent[MIN(key.kind, ENTITY_FORMAT)];
    if (*recent && memcmp(&(*recent)->key, &key, sizeof key) == 0)
        return *recent;
    bool added;
    Entity *entity = map_put(&set->by_key, KEY_OF(key), sizeof *entity, &added);
    if (!entity) {
        set->failed = true;
        return &set->spare;
    }
    entity->key = key;
    if (added && key.kind == ENTITY_THREAD && key.first != UNKNOWN)
        entity->parent = entities_add(set, process_key(key.first))->key;
    *recent = entity;
    return entity;
}

void entities_name(Entities *set, Entity *entity, weft_text name, int64_t rank) {
    if (!name.size || (entity->name && rank < entity->named_at))
        return;
    int order = entity->name ? text_compare(name, text_of(entity->name)) : 1;
    if (order < 0 && rank == entity->named_at)
        return;
    entity->named_at = rank;
    if (order == 0)
        return;
    free(entity->name);
    entity->name = strndup(name.data, name.size);
    set->failed |= !entity->name;
}

void entities_absorb(Entities *set, const Entities *other) {
    set->failed |= other->failed;
    for (size_t i = 0; i < map_count(&other->by_key); i++) {
        const Entity *found = map_value(&other->by_key, i);
        Entity *entity = entities_add(set, found->key);
        if (found->track_type) {
            entity->track_type = found->track_type;
            entity->parent = found->parent;
        }
        if (found->name)
            entities_name(set, entity, text_of(found->name), found->named_at);
    }
}

static int compare_entities(const void *left, const void *right) {
    const EntityKey *a = &(*(Entity *const *)left)->key, *b = &(*(Entity *const *)right)->key;
    int order = COMPARE(a->kind, b->kind);
    order = order ? order : COMPARE(a->first, b->first);
    order = order ? order : COMPARE(a->second, b->second);
    return order ? order : COMPARE(a->third, b->third);
}

bool entities_seal(Entities *set) {
    for (size_t i = 0; i < map_count(&set->by_key); i++)
        set->failed |= !vec_push(&set->sorted, map_value(&set->by_key, i));
    vec_sort(&set->sorted, compare_entities);
    int64_t processes = 0, threads = 0, tracks = 0;
    for (size_t i = 0; i < set->sorted.count; i++) {
        Entity *entity = set->sorted.items[i];
        entity->upid = entity->key.kind == ENTITY_PROCESS ? processes++ : UNKNOWN;
        entity->utid = entity->key.kind == ENTITY_THREAD ? threads++ : UNKNOWN;
        entity->track_id = entity->track_type ? tracks++ : UNKNOWN;
    }
    for (size_t i = 0; i < set->sorted.count; i++) {
        Entity *entity = set->sorted.items[i];
        const Entity *parent = entities_find(set, entity->parent);
        entity->parent_id = parent ? parent->track_id : UNKNOWN;
        if (parent) {
            entity->upid = parent->upid;
            entity->utid = MAX(entity->utid, parent->utid);
        }
    }
    return !set->failed;
}

const Entity *entities_find(const Entities *set, EntityKey key) {
    return map_find(&set->by_key, KEY_OF(key));
}

void entities_free(Entities *set) {
    for (size_t i = 0; i < map_count(&set->by_key); i++)
        free(((Entity *)map_value(&set->by_key, i))->name);
    free(set->spare.name);
    map_free(&set->by_key);
    vec_free(&set->sorted);
    *set = (Entities){0};
}
