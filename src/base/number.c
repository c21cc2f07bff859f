#include "base/number.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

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

void print_uint(Buffer *out, uint64_t value) {
    char *to = buffer_reserve(out, DIGITS_ROOM);
    if (to)
        out->size += (size_t)(write_uint(to, value) - to);
}

void print_int(Buffer *out, int64_t value) {
    char *to = buffer_reserve(out, DIGITS_ROOM);
    if (to)
        out->size += (size_t)(write_int(to, value) - to);
}

void print_padded(Buffer *out, uint64_t value, unsigned width) {
    unsigned zeros = width ? width - 1 : 0;
    for (uint64_t rest = value; zeros && rest >= 10; rest /= 10)
        zeros--;
    if (zeros)
        buffer_repeat(out, '0', zeros);
    print_uint(out, value);
}

// A byte for each digit, the first lowest.
static uint64_t eight_hex_digits(uint32_t value, bool upper_case) {
    uint64_t digits = (value | (uint64_t)value << 16) & 0x0000FFFF0000FFFF;
    digits = (digits | digits << 8) & 0x00FF00FF00FF00FF;
    digits = __builtin_bswap64((digits | digits << 4) & 0x0F0F0F0F0F0F0F0F);
    uint64_t letters = (digits + 0x0606060606060606) >> 4 & 0x0101010101010101;
    return digits + 0x3030303030303030 + letters * (upper_case ? 'A' - '9' - 1 : 'a' - '9' - 1);
}

void print_hex(Buffer *out, uint64_t value, unsigned width, bool upper_case) {
    char *to = buffer_reserve(out, 16);
    if (!to)
        return;
    unsigned count = (67 - (unsigned)__builtin_clzll(value | 1)) / 4;
    count = MAX(count, width);
    out->size += count;
    value <<= 64 - 4 * count;
    store_le64(to, eight_hex_digits((uint32_t)(value >> 32), upper_case));
    store_le64(to + 8, eight_hex_digits((uint32_t)value, upper_case));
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
