// A binary min-heap over a plain array. The functions inline, and `before` with them.
#pragma once

#include "base/common.h"

typedef bool HeapOrder(const void *a, const void *b);

static ALWAYS_INLINE void heap_swap(char *a, char *b, size_t size) {
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
        uint64_t held;
        memcpy(&held, a + i, sizeof held);
        memcpy(a + i, b + i, sizeof held);
        memcpy(b + i, &held, sizeof held);
    }
}

// Restores the order after the last item was added. `size` is a multiple of 8.
static ALWAYS_INLINE void heap_rise(void *heap, size_t count, size_t size, HeapOrder *before) {
    char *items = heap;
    for (size_t at = count - 1; at > 0; at = (at - 1) / 2) {
        char *parent = items + (at - 1) / 2 * size;
        if (!before(items + at * size, parent))
            return;
        heap_swap(items + at * size, parent, size);
    }
}

// Restores the order after the first item changed.
static ALWAYS_INLINE void heap_sink(void *heap, size_t count, size_t size, HeapOrder *before) {
    char *items = heap;
    for (size_t at = 0, child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && before(items + (child + 1) * size, items + child * size))
            child++;
        if (!before(items + child * size, items + at * size))
            return;
        heap_swap(items + at * size, items + child * size, size);
    }
}

// The same for a VEC.
#define heap_added(vec, before) heap_rise((vec)->items, (vec)->count, sizeof *(vec)->items, before)
#define heap_changed(vec, before)                                                                  \
    heap_sink((vec)->items, (vec)->count, sizeof *(vec)->items, before)
#define heap_pop(vec, before)                                                                      \
    ((vec)->items[0] = (vec)->items[--(vec)->count], heap_changed(vec, before))
