// A growing array of any type. A zeroed one is empty. Pushing may move the items.
#pragma once

#include "base/common.h"

#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

// Returns the array to use from now on; the capacity is unchanged if memory ran out.
static inline void *vec_grown(void *items, size_t *capacity, size_t item_size) {
    size_t larger = *capacity ? *capacity * 2 : 4;
    void *moved = reallocarray(items, larger, item_size);
    if (!moved)
        return items;
    *capacity = larger;
    return moved;
}

// Evaluates to false when memory runs out.
#define vec_push(vec, ...)                                                                         \
    (((vec)->count < (vec)->capacity ||                                                            \
      ((vec)->items = vec_grown((vec)->items, &(vec)->capacity, sizeof *(vec)->items),             \
       (vec)->count < (vec)->capacity)) &&                                                         \
     ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true))

#define vec_last(vec) ((vec)->items[(vec)->count - 1])

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

// A copy of the items that lives in `arena`, or NULL when memory runs out.
#define vec_keep(vec, arena) arena_copy(arena, (vec)->items, (vec)->count * sizeof *(vec)->items)

#define vec_free(vec) (free((vec)->items), (void)memset(vec, 0, sizeof *(vec)))
