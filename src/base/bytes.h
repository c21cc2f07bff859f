// Unaligned loads and stores in a stated byte order.
#pragma once

#include <endian.h>

#include "base/common.h"

static inline uint64_t load_le64(const void *from) {
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return le64toh(value);
}

static inline uint32_t load_le32(const void *from) {
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return le32toh(value);
}

static inline uint64_t load_be64(const void *from) {
    return __builtin_bswap64(load_le64(from));
}

static inline uint32_t load_be32(const void *from) {
    return __builtin_bswap32(load_le32(from));
}

static inline void store_le64(void *to, uint64_t value) {
    value = htole64(value);
    memcpy(to, &value, sizeof value);
}

// A memcpy that makes no call for the few bytes that most names have. Returns whether it saw that
// they are all ASCII.
static ALWAYS_INLINE bool copy_noting_ascii(char *to, const char *from, size_t size) {
    if (size > 32) {
        memcpy(to, from, size);
        return false;
    }
    uint64_t seen = 0;
    if (size >= 8) {
        for (size_t at = 0; at < 32; at += 8) {
            uint64_t word = load_le64(from + MIN(at, size - 8));
            store_le64(to + MIN(at, size - 8), word);
            seen |= word;
        }
    } else if (size >= 4) {
        seen = load_le32(from) | load_le32(from + size - 4);
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size) {
        seen = (uint8_t)(to[0] = from[0]) | (uint8_t)(to[size / 2] = from[size / 2]) |
               (uint8_t)(to[size - 1] = from[size - 1]);
    }
    return !(seen & 0x8080808080808080);
}
