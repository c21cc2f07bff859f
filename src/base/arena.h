// Many allocations with one lifetime. A zeroed Arena is empty.
#pragma once

#include "base/common.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct Arena {
    ArenaBlock *blocks;
    char *next;
    size_t room;
    size_t size; // of all blocks
} Arena;

// Each returns NULL when memory runs out.
char *arena_bytes_in_new_block(Arena *arena, size_t size);
// Zeroed and aligned.
void *arena_alloc(Arena *arena, size_t count, size_t size);
// Aligned, and followed by a NUL.
void *arena_copy(Arena *arena, const void *data, size_t size);
char *arena_string(Arena *arena, const char *string);
PRINTF_LIKE(2) char *arena_printf(Arena *arena, const char *format, ...);

// Neither zeroed nor aligned.
static inline char *arena_bytes(Arena *arena, size_t size) {
    if (UNLIKELY(size >= arena->room))
        return arena_bytes_in_new_block(arena, size);
    char *bytes = arena->next;
    arena->next += size;
    arena->room -= size;
    return bytes;
}

#define arena_new(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))

// Forgets every allocation but keeps a block for the next ones.
void arena_reset(Arena *arena);
void arena_free(Arena *arena);
