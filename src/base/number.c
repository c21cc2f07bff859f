#include "base/number.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

#include "base/bytes.h"

#define MAX_DIGITS 20
#define GROUP 100000000 // eight digits

static locale_t plain_locale;

static void make_plain_locale(void) {
    plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

// A program that embeds the library may have chosen a decimal comma.
static locale_t enter_plain_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_plain_locale);
    return uselocale(plain_locale);
}

// The values of eight digits, a byte each and the first in the lowest. Each step divides all lanes
// at once, by multiplying with a reciprocal.
static inline uint64_t spread_digits(uint32_t value) {
    uint64_t lanes = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t high = lanes * 10486 >> 20 & 0x0000007F0000007F;
    lanes = high | (lanes - high * 100) << 16;
    high = lanes * 103 >> 10 & 0x000F000F000F000F;
    return high | (lanes - high * 10) << 8;
}

// Stores eight bytes whatever the `width`, which is 1 to 8.
static inline char *put_group(char *to, uint64_t value, unsigned width) {
    uint64_t digits = spread_digits((uint32_t)value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << (64 - 8 * width)) / 8;
    store_le64(to, (digits | 0x3030303030303030) >> 8 * zeros);
    return to + 8 - zeros;
}

void print_padded(Buffer *out, uint64_t value, unsigned width) {
    char *to = buffer_reserve(out, MAX_DIGITS);
    if (!to)
        return;
    if (value < GROUP && width <= 8) {
        to = put_group(to, value, MAX(width, 1));
    } else {
        uint64_t high = value / GROUP;
        if (high < GROUP && width <= 16)
            to = put_group(to, high, MAX(width, 9) - 8);
        else
            to = put_group(put_group(to, high / GROUP, MAX(width, 17) - 16), high % GROUP, 8);
        to = put_group(to, value % GROUP, 8);
    }
    out->size = (size_t)(to - out->data);
}

void print_int(Buffer *out, int64_t value) {
    if (value < 0)
        buffer_add_char(out, '-');
    print_uint(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void print_hex(Buffer *out, uint64_t value, unsigned width, bool upper_case) {
    const char *digits = upper_case ? "0123456789ABCDEF" : "0123456789abcdef";
    char *to = buffer_reserve(out, 16);
    if (!to)
        return;
    unsigned left = (67 - (unsigned)__builtin_clzll(value | 1)) / 4;
    left = MAX(left, width);
    out->size += left;
    for (; left > 0; value >>= 4)
        to[--left] = digits[value & 15];
}

void print_hex_bytes(Buffer *out, weft_text bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        print_hex(out, (uint8_t)bytes.data[i], 2, false);
}

void print_significant(Buffer *out, double value, int digits) {
    locale_t before = enter_plain_locale();
    buffer_printf(out, "%.*g", digits, value);
    uselocale(before);
}

void print_double(Buffer *out, double value) {
    if (fabs(value) < 1e15 && value == (double)(int64_t)value) {
        buffer_add_string(out, signbit(value) ? "-" : "");
        print_uint(out, (uint64_t)fabs(value));
        buffer_add_string(out, ".0");
        return;
    }
    size_t start = out->size;
    for (int digits = 15; digits <= 17 && !out->failed; digits++) {
        double again;
        out->size = start;
        print_significant(out, value, digits);
        if (!out->failed && parse_double(out->data + start, &again) && again == value)
            return;
    }
}

unsigned digit_value(char digit) {
    unsigned decimal = (unsigned)(digit - '0'), letter = (unsigned)((digit | 0x20) - 'a');
    if (decimal < 10)
        return decimal;
    return letter < 6 ? letter + 10 : 16;
}

bool parse_digits(weft_text text, unsigned base, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = digit_value(text.data[i]);
        if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return text.size > 0;
}

bool parse_uint(weft_text text, uint64_t *value) {
    if (text.size > 2 && text.data[0] == '0' && (text.data[1] | 0x20) == 'x')
        return parse_digits((weft_text){text.data + 2, text.size - 2}, 16, value);
    return parse_digits(text, 10, value);
}

bool parse_double(const char *string, double *value) {
    char *end;
    locale_t before = enter_plain_locale();
    *value = strtod(string, &end);
    uselocale(before);
    return end != string && !*end;
}
