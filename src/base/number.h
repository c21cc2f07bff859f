// Numbers to and from text, the same in every locale and without printf's cost.
#pragma once

#include "base/buffer.h"

// Pads with zeros to at least `width` digits, which is at most 20.
void print_padded(Buffer *out, uint64_t value, unsigned width);
void print_int(Buffer *out, int64_t value);

static inline void print_uint(Buffer *out, uint64_t value) {
    print_padded(out, value, 1);
}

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
