#include "base/number.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

#define MAX_DIGITS 20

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

static unsigned decimal_digits(uint64_t value) {
    unsigned digits = 1;
    for (; value >= 10000; value /= 10000)
        digits += 4;
    return digits + (value >= 10) + (value >= 100) + (value >= 1000);
}

void print_padded(Buffer *out, uint64_t value, unsigned width) {
#define DECADE(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"
    static const char pairs[] = DECADE("0") DECADE("1") DECADE("2") DECADE("3") DECADE("4")
        DECADE("5") DECADE("6") DECADE("7") DECADE("8") DECADE("9");
    char *to = buffer_reserve(out, MAX_DIGITS);
    if (!to)
        return;
    unsigned left = decimal_digits(value);
    left = MAX(left, width);
    out->size += left;
    for (; left >= 2; left -= 2, value /= 100)
        memcpy(to + left - 2, pairs + value % 100 * 2, 2);
    if (left)
        *to = (char)('0' + value);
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
