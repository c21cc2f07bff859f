#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

char *buffer_grow(Buffer *buffer, size_t extra) {
    size_t capacity = MAX(buffer->size + extra + 64, buffer->capacity + buffer->capacity / 2);
    char *data = extra < SIZE_MAX / 4 ? realloc(buffer->data, capacity + READ_SLACK) : NULL;
    if (!data) {
        buffer->failed = true;
        return NULL;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

void buffer_repeat(Buffer *buffer, char byte, size_t count) {
    char *to = buffer_reserve(buffer, count);
    if (to) {
        memset(to, byte, count);
        buffer->size += count;
    }
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    for (size_t room = 64; buffer_reserve(buffer, room);) {
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(buffer->data + buffer->size, room, format, arguments);
        va_end(arguments);
        if (size < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)size < room) {
            buffer->size += (size_t)size;
            return;
        }
        room = (size_t)size + 1;
    }
}

const char *buffer_string(Buffer *buffer) {
    char *end = buffer_reserve(buffer, 1);
    if (!end || buffer->failed)
        return "";
    *end = '\0';
    return buffer->data;
}

void buffer_drop_front(Buffer *buffer, size_t count) {
    buffer->size -= count;
    if (count)
        memmove(buffer->data, buffer->data + count, buffer->size);
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
