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
