// Lists a trace's tables with their row counts, using only the public API.
//
//     cc count_rows.c $(pkg-config --cflags --libs weft) -o count_rows
//     ./count_rows trace.pb.gz
#include <stdio.h>

#include <weft/weft.h>

static weft_status count_rows(const weft_table *table, size_t *rows, weft_error *error) {
    // A scan decodes only the columns it is asked for.
    const char *column = weft_table_column_name(table, 0);
    weft_scan *scan;
    weft_status status = weft_scan_open(table, &column, 1, &scan, error);
    while (status == WEFT_OK) {
        const weft_batch *batch;
        status = weft_scan_next(scan, &batch, error);
        if (!batch)
            break;
        *rows += weft_batch_rows(batch);
    }
    weft_scan_close(scan);
    return status;
}

int main(int count, char **arguments) {
    if (count != 2) {
        fputs("usage: count_rows TRACE\n", stderr);
        return 2;
    }
    weft_trace *trace;
    weft_error error;
    weft_status status = weft_trace_open(arguments[1], NULL, &trace, &error);
    for (size_t i = 0; status == WEFT_OK && i < weft_trace_table_count(trace); i++) {
        const weft_table *table = weft_trace_table(trace, i);
        size_t rows = 0;
        status = count_rows(table, &rows, &error);
        if (rows)
            printf("%s %zu\n", weft_table_name(table), rows);
    }
    if (status != WEFT_OK)
        fprintf(stderr, "%s\n", error.message);
    weft_trace_close(trace);
    return status == WEFT_OK ? 0 : 1;
}
