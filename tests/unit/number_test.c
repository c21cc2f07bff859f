#include "base/number.h"

#include <stdio.h>

#include "support.h"

static void check_padded(Buffer *out, uint64_t value, unsigned width) {
    char want[32];
    snprintf(want, sizeof want, "%0*" PRIu64, (int)width, value);
    out->size = 0;
    print_padded(out, value, width);
    assert_string_equal(buffer_string(out), want);
}

static void digits_are_those_of_printf(void **state) {
    (void)state;
    Buffer out = {0};
    for (unsigned width = 0; width <= 20; width++) {
        check_padded(&out, UINT64_MAX, width);
        for (uint64_t power = 1, left = 20; left--; power *= 10) {
            check_padded(&out, power - 1, width);
            check_padded(&out, power, width);
        }
    }
    for (uint64_t four = 0; four < 10000; four++) // every value in every lane
        check_padded(&out, four * 1000100010001, 1);
    buffer_free(&out);
}

static void signed_and_hex_digits_are_those_of_printf(void **state) {
    (void)state;
    Buffer out = {0};
    uint64_t bits = UINT64_C(1) << 63;
    for (unsigned round = 0; round < 20000; round++) {
        int64_t value = (int64_t)bits >> round % 64;
        uint64_t pattern = bits >> round % 64;
        int width = (int)(round % 17);
        char want[64];
        snprintf(want, sizeof want, "%" PRId64 "%0*" PRIx64 "%" PRIX64, value, width, pattern,
                 pattern);
        out.size = 0;
        print_int(&out, value);
        print_hex(&out, pattern, (unsigned)width, false);
        print_hex(&out, pattern, 1, true);
        assert_string_equal(buffer_string(&out), want);
        bits = bits * 6364136223846793005U + 1442695040888963407U;
    }
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(digits_are_those_of_printf),
                                       cmocka_unit_test(signed_and_hex_digits_are_those_of_printf)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
