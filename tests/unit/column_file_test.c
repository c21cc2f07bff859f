#include "support.h"
#include "table/column_file.h"

static const ColumnDef COLUMNS[] = {COLUMN("number", INT64), COLUMN("absent", INT64),
                                    COLUMN("text", TEXT)};
static const char *const TEXTS[] = {NULL, "", "a", "a text that is longer than the others"};

enum { BLOCKS = 195 };

// Blocks differ in size, in how many bits of a number vary, and in having no, some or only NULLs.
static void make_block(Batch *batch, size_t block) {
    uint64_t seed = block + 1, base = hash_bytes(KEY_OF(block));
    uint64_t mask = block % 65 ? UINT64_MAX >> (64 - block % 65) : 0;
    batch_clear(batch);
    for (size_t rows = block % 7 ? block : BATCH_ROWS; batch->rows < rows; batch->rows++) {
        uint64_t chance = next_random(&seed);
        if (chance % 2 < block / 65)
            put_uint(batch, 0, base ^ (hash_bytes(KEY_OF(chance)) & mask));
        put_string(batch, 2, TEXTS[chance % (1 + block % COUNT_OF(TEXTS))]);
    }
}

static void assert_same_row(const Batch *got, const Batch *made, size_t row) {
    weft_text text = batch_text(got, 0, row), expected = batch_text(made, 1, row);
    assert_int_equal(text.data == NULL, expected.data == NULL);
    assert_int_equal(text.size, expected.size);
    assert_memory_equal(text.data, expected.data, text.size);
    assert_int_equal(batch_int(got, 1, row), UNKNOWN);
    assert_int_equal(batch_int(got, 2, row), batch_int(made, 0, row));
}

static void batches_come_back_whole_in_any_order(void **state) {
    (void)state;
    weft_error error;
    ColumnFile file = {.column_count = COUNT_OF(COLUMNS)};
    Batch *made = batch_create(COLUMNS, COUNT_OF(COLUMNS), (const int[]){0, 2}, 2),
          *got = batch_create(COLUMNS, COUNT_OF(COLUMNS), (const int[]){2, 1, 0}, 3);
    for (size_t block = 0; block < BLOCKS; block++) {
        make_block(made, block);
        assert_ok(column_file_add(&file, made, &error), error);
    }
    assert_ok(column_file_finish(&file, NULL, &error), error);
    assert_int_equal(file.texts.count, COUNT_OF(TEXTS) - 1);
    for (size_t block = BLOCKS; block-- > 0;) {
        make_block(made, block);
        batch_clear(got);
        assert_ok(column_file_read(&file, block, got, &error), error);
        assert_int_equal(got->rows, made->rows);
        for (size_t row = 0; row < got->rows; row++)
            assert_same_row(got, made, row);
    }
    batch_destroy(made);
    batch_destroy(got);
    column_file_close(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(batches_come_back_whole_in_any_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
