// The public API, as a program that embeds libweft sees it.
#include <weft/arrow.h>

#include "base/text.h"
#include "support.h"

#define GEM5_SAMPLE SAMPLES "/gem5/gem5_inst_rv64_timing.pb.gz"

static const char *const COLUMNS[] = {"tick", "type_name", "mem_addr", "inst_bytes"};

typedef struct Digest {
    uint64_t rows, ticks_in_order, name_bytes, addresses, null_blobs;
} Digest;

static weft_scan *open_scan(size_t threads, weft_trace **trace) {
    weft_error error;
    weft_scan *scan;
    weft_options options = {.size = sizeof options, .threads = threads};
    assert_ok(weft_trace_open(GEM5_SAMPLE, &options, trace, &error) == WEFT_OK, error);
    const weft_table *table = weft_trace_find_table(*trace, "GEM5_inst");
    assert_ok(weft_scan_open(table, COLUMNS, COUNT_OF(COLUMNS), &scan, &error) == WEFT_OK, error);
    return scan;
}

static Digest digest_batches(size_t threads) {
    weft_trace *trace;
    weft_scan *scan = open_scan(threads, &trace);
    Digest digest = {0};
    for (const weft_batch *batch; weft_scan_next(scan, &batch, NULL) == WEFT_OK && batch;) {
        const weft_column *lists = weft_batch_column(batch, 2);
        for (size_t row = 0; row < weft_batch_rows(batch); row++, digest.rows++) {
            digest.ticks_in_order =
                digest.ticks_in_order * 31 + weft_column_values(weft_batch_column(batch, 0))[row].u;
            digest.name_bytes += weft_column_texts(weft_batch_column(batch, 1))[row].size;
            weft_value list = weft_column_values(lists)[row];
            for (uint32_t i = 0; weft_column_valid(lists)[row] && i < list.list.count; i++)
                digest.addresses +=
                    weft_column_values(weft_column_items(lists))[list.list.first + i].u;
            digest.null_blobs += !weft_column_valid(weft_batch_column(batch, 3))[row];
        }
    }
    weft_scan_close(scan);
    weft_trace_close(trace);
    return digest;
}

static void one_thread_and_many_give_the_same_rows(void **state) {
    (void)state;
    Digest one = digest_batches(1), many = digest_batches(5);
    assert_int_equal(one.rows, 227784);
    assert_memory_equal(&one, &many, sizeof one);
}

// The end of a row's range of bytes or items.
static uint64_t offset_at(const struct ArrowSchema *type, const struct ArrowArray *array,
                          int64_t row) {
    bool is_large = strpbrk(type->format, "UZL") != NULL;
    return is_large ? ((const uint64_t *)array->buffers[1])[row]
                    : ((const uint32_t *)array->buffers[1])[row];
}

static void the_arrow_stream_has_the_same_rows(void **state) {
    (void)state;
    weft_trace *trace;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    weft_scan_export(open_scan(2, &trace), &stream);
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_string_equal(schema.children[0]->format, "L");
    assert_string_equal(schema.children[2]->name, "mem_addr");
    Digest digest = {0}, want = digest_batches(1);
    for (struct ArrowArray rows; stream.get_next(&stream, &rows) == 0 && rows.release;
         rows.release(&rows)) {
        for (int64_t row = 0; row < rows.length; row++, digest.rows++)
            digest.ticks_in_order =
                digest.ticks_in_order * 31 + ((const uint64_t *)rows.children[0]->buffers[1])[row];
        digest.name_bytes += offset_at(schema.children[1], rows.children[1], rows.length);
        for (uint64_t i = 0; i < offset_at(schema.children[2], rows.children[2], rows.length); i++)
            digest.addresses += ((const uint64_t *)rows.children[2]->children[0]->buffers[1])[i];
        digest.null_blobs += (uint64_t)rows.children[3]->null_count;
    }
    assert_memory_equal(&digest, &want, sizeof want);
    schema.release(&schema);
    stream.release(&stream);
    weft_trace_close(trace);
}

static void a_scan_can_be_left_early(void **state) {
    (void)state;
    weft_trace *trace;
    weft_scan *scan = open_scan(4, &trace);
    const weft_batch *batch;
    assert_int_equal(weft_scan_next(scan, &batch, NULL), WEFT_OK);
    assert_null(weft_batch_column(batch, COUNT_OF(COLUMNS)));
    weft_scan_close(scan);
    weft_trace_close(trace);
}

static void mistakes_are_errors(void **state) {
    (void)state;
    weft_error error;
    weft_trace *trace;
    weft_scan *scan;
    assert_int_equal(weft_trace_open(temporary_path("absent"), NULL, &trace, NULL), WEFT_ERROR_IO);
    assert_int_equal(
        weft_trace_open(temporary_file("letter", text_of("Dear reader")), NULL, &trace, &error),
        WEFT_ERROR_FORMAT);
    assert_non_null(strstr(error.message, "letter"));
    assert_int_equal(weft_trace_open(GEM5_SAMPLE, &(weft_options){0}, &trace, NULL),
                     WEFT_ERROR_ARGUMENT);
    assert_int_equal(weft_trace_open(GEM5_SAMPLE, NULL, &trace, NULL), WEFT_OK);
    assert_null(weft_trace_table(trace, weft_trace_table_count(trace)));
    const weft_table *table = weft_trace_find_table(trace, "slice");
    assert_int_equal(weft_scan_open(table, COLUMNS, 1, &scan, NULL), WEFT_ERROR_ARGUMENT);
    assert_int_equal(weft_scan_open(table, (const char *[]){"ts", "TS"}, 2, &scan, NULL),
                     WEFT_ERROR_ARGUMENT);
    weft_trace_close(trace);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_thread_and_many_give_the_same_rows),
        cmocka_unit_test(the_arrow_stream_has_the_same_rows),
        cmocka_unit_test(a_scan_can_be_left_early),
        cmocka_unit_test(mistakes_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
