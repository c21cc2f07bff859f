// Numbers to and from text, the same in every locale and without printf's cost.
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"

#define DIGITS_ROOM 32 // what a write_ function may overwrite

// The digits of a value below 10^8, a byte each and the first lowest. Each step halves all groups
// at once, dividing by a multiplication.
static ALWAYS_INLINE uint64_t eight_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
    return tens | (twos - tens * 10) << 8;
}

// The write_ functions are for loops that have made room beforehand. Each returns its end.

static ALWAYS_INLINE char *write_eight_digits(char *to, uint32_t value) {
    store_le64(to, eight_digits(value) | 0x3030303030303030);
    return to + 8;
}

static ALWAYS_INLINE char *write_up_to_eight_digits(char *to, uint32_t value) {
    uint64_t digits = eight_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    store_le64(to, (digits | 0x3030303030303030) >> 8 * zeros);
    return to + 8 - zeros;
}

static ALWAYS_INLINE char *write_uint(char *to, uint64_t value) {
    const uint64_t group = 100000000;
    if (LIKELY(value < group))
        return write_up_to_eight_digits(to, (uint32_t)value);
    uint64_t high = value / group;
    to = high < group ? write_up_to_eight_digits(to, (uint32_t)high)
                      : write_eight_digits(write_up_to_eight_digits(to, (uint32_t)(high / group)),
                                           (uint32_t)(high % group));
    return write_eight_digits(to, (uint32_t)(value % group));
}

static ALWAYS_INLINE char *write_int(char *to, int64_t value) {
    *to = '-';
    return write_uint(to + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

// Pads with zeros to at least `width` digits, which is at most 20.
void print_padded(Buffer *out, uint64_t value, unsigned width);
void print_int(Buffer *out, int64_t value);
void print_uint(Buffer *out, uint64_t value);

// `width` is at most 16.
void print_hex(Buffer *out, uint64_t value, unsigned width, bool upper_case);
void print_hex_bytes(Buffer *out, weft_text bytes);

// As printf's %.*g.
void print_significant(Buffer *out, double value, int digits);
// Enough digits to read back the same value, and ".0" on a whole one.
void print_double(Buffer *out, double value);

// The value of a digit in any base up to 16, or 16 for another character.
unsigned digit_value(char digit);
// The whole of `text` must be digits of `base`, and fit.
bool parse_digits(weft_text text, unsigned base, uint64_t *value);
// Decimal, or hexadecimal after 0x.
bool parse_uint(weft_text text, uint64_t *value);
// The whole of `string` must be a number.
bool parse_double(const char *string, double *value);
