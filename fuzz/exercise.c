#include "exercise.h"

#include <stdio.h>
#include <unistd.h>

#include "io/file.h"
#include "io/folder.h"
#include "trace/open.h"
#include "trace/registry.h"

#define MAX_FILES 16
#define MAX_ROWS 200000 // a few bytes may describe billions, rightly

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "it does not hold that %s\n", what);
    abort();
}

static void write_file(const char *path, weft_text content) {
    FILE *file = fopen(path, "wb");
    if (!file) // a mutated name
        return;
    fwrite(content.data, 1, content.size, file);
    fclose(file);
}

static void write_folder(const char *folder, weft_text input, Arena *arena) {
    for (int i = 0; i < MAX_FILES && text_starts_with(input, FILE_MARK); i++) {
        input = text_after(input, strlen(FILE_MARK));
        weft_text name = text_split(&input, '\n');
        if (!input.data || memchr(name.data, '/', name.size))
            return;
        const char *next = memmem(input.data, input.size, FILE_MARK, strlen(FILE_MARK));
        size_t size = next ? (size_t)(next - input.data) : input.size;
        write_file(arena_printf(arena, "%s/%.*s", folder, (int)name.size, name.data),
                   (weft_text){input.data, size});
        input = text_after(input, size);
    }
}

// Returns false if the table is too long to be worth writing out.
static bool scan_table(const Table *table) {
    weft_scan *scan;
    int64_t rows = 0;
    weft_status status = weft_scan_open(table, NULL, 0, &scan, NULL);
    for (const Batch *batch;
         !status && rows < MAX_ROWS && !(status = weft_scan_next(scan, &batch, NULL)) && batch;) {
        rows += (int64_t)batch->rows;
        for (const Column *column = batch->columns; column < batch->columns + batch->column_count;
             column++)
            for (size_t row = 0;
                 column->texts && column->def->type != WEFT_TYPE_BLOB && row < batch->rows; row++)
                require(!column->valid[row] || utf8_is_valid(column->texts[row]), "text is UTF-8");
    }
    weft_scan_close(scan);
    require(status || rows >= MAX_ROWS || table->rows == UNKNOWN || table->rows == rows,
            "the survey counts the rows that a scan gives");
    return rows < MAX_ROWS;
}

static void end_conversion(Conversion *conversion) {
    output_close(&conversion->output);
    buffer_free(&conversion->notes);
}

// One of the writers, so that a run stays short; which one depends on the input.
static void write_out(Trace *trace, size_t choice, const char *path) {
    weft_error error;
    Catalog catalog = {0};
    size_t writers = 0;
    while (writer_at(writers))
        writers++;
    Conversion conversion = {.catalog = &catalog, .output.path = path};
    require(vec_push(&catalog.traces, trace), "there is memory");
    choice %= writers + 3;
    if (choice < writers) {
        writer_at(choice)->write(&conversion, &error);
    } else if (choice == writers && trace->format->cut && trace->first_ts != UNKNOWN) {
        trace->format->cut(trace, (Window){trace->first_ts / 2 + trace->last_ts / 2, INT64_MAX},
                           &conversion, &error);
    } else if (trace->format->dump && output_file(&conversion.output, &error)) {
        trace->format->dump(trace, choice % 2 ? DUMP_JSONL : trace->format->own_style,
                            &conversion.output.file, &error);
    }
    end_conversion(&conversion);
    catalog_free(&catalog);
}

bool exercise(weft_text input, const char *format) {
    Arena arena = {0};
    char *folder = arena_printf(&arena, "%s/weft-fuzz-XXXXXX", scratch_folder());
    require(folder && mkdtemp(folder), "a scratch folder can be made");
    bool is_many = text_starts_with(input, FILE_MARK);
    const char *path = is_many ? folder : arena_printf(&arena, "%s/input", folder);
    if (is_many)
        write_folder(folder, input, &arena);
    else
        write_file(path, input);

    weft_error error;
    Trace *trace =
        trace_open(path, &(weft_options){.format = format, .threads = 1}, NULL, NULL, &error);
    bool opened = trace != NULL, is_small = opened && trace_survey(trace, &error);
    for (size_t i = 0; is_small && i < map_count(&trace->tables); i++)
        is_small = scan_table(trace_table_at(trace, i));
    if (is_small)
        write_out(trace, (size_t)hash_bytes(input), arena_printf(&arena, "%s/.output", folder));
    weft_trace_close(trace);
    folder_remove(folder);
    arena_free(&arena);
    return opened;
}
