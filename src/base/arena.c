#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#define ALIGNMENT 8
#define SMALLEST_BLOCK (1 * KIB)
#define LARGEST_BLOCK TUNED(512 * KIB, 0) // with 0, ASan sees the end of every allocation

struct ArenaBlock {
    ArenaBlock *older;
    size_t size;
    char bytes[];
};

char *arena_bytes_in_new_block(Arena *arena, size_t size) {
    if (size > SIZE_MAX / 2)
        return NULL;
    size_t usual = MIN(arena->size + SMALLEST_BLOCK, LARGEST_BLOCK);
    size_t block_size = MAX(size, usual);
    ArenaBlock *block = malloc(sizeof *block + block_size);
    if (!block)
        return NULL;
    block->older = arena->blocks;
    block->size = block_size;
    *arena = (Arena){block, block->bytes + size, block_size - size, arena->size + block_size};
    return block->bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    if (__builtin_mul_overflow(count, size, &size) || size > SIZE_MAX / 2)
        return NULL;
    char *bytes = arena_bytes(arena, size + ALIGNMENT - 1);
    return bytes ? memset(bytes + (-(uintptr_t)bytes % ALIGNMENT), 0, size) : NULL;
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, 1, size + 1);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_string(Arena *arena, const char *string) {
    return arena_copy(arena, string, strlen(string));
}

char *arena_printf(Arena *arena, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return NULL;
    char *copy = arena_copy(arena, text, (size_t)size);
    free(text);
    return copy;
}

void arena_reset(Arena *arena) {
    ArenaBlock *kept = arena->blocks;
    if (!kept || kept->size > LARGEST_BLOCK) {
        arena_free(arena);
        return;
    }
    arena->blocks = kept->older;
    arena_free(arena);
    kept->older = NULL;
    *arena = (Arena){kept, kept->bytes, kept->size, kept->size};
}

void arena_free(Arena *arena) {
    while (arena->blocks) {
        ArenaBlock *older = arena->blocks->older;
        free(arena->blocks);
        arena->blocks = older;
    }
    *arena = (Arena){0};
}
