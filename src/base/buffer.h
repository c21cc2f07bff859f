// Growing bytes. Running out of memory sets `failed`, so a long run of appends is checked once.
#pragma once

#include "base/common.h"

typedef struct Buffer {
    char *data; // READ_SLACK bytes past the capacity are readable
    size_t size, capacity;
    bool failed;
} Buffer;

char *buffer_grow(Buffer *buffer, size_t extra);

// Room for `extra` more bytes, which the caller then adds to `size`; NULL on failure.
static inline char *buffer_reserve(Buffer *buffer, size_t extra) {
    if (UNLIKELY(extra >= buffer->capacity - buffer->size))
        return buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_add(Buffer *buffer, const void *data, size_t size) {
    char *to = buffer_reserve(buffer, size);
    if (LIKELY(to && size)) {
        memcpy(to, data, size);
        buffer->size += size;
    }
}

static inline void buffer_add_char(Buffer *buffer, char byte) {
    buffer_add(buffer, &byte, 1);
}

static inline void buffer_add_string(Buffer *buffer, const char *string) {
    buffer_add(buffer, string, strlen(string));
}

static inline void buffer_add_text(Buffer *buffer, weft_text text) {
    buffer_add(buffer, text.data, text.size);
}

static inline weft_text buffer_text(const Buffer *buffer) {
    return (weft_text){buffer->data ? buffer->data : "", buffer->size};
}

void buffer_repeat(Buffer *buffer, char byte, size_t count);
PRINTF_LIKE(2) void buffer_printf(Buffer *buffer, const char *format, ...);

// The content with a NUL after it; empty if the buffer has failed.
const char *buffer_string(Buffer *buffer);
void buffer_drop_front(Buffer *buffer, size_t count);
void buffer_free(Buffer *buffer);
