#include "exercise.h"

#include <json-c/json.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "index.h"
#include "io/file.h"
#include "io/folder.h"
#include "table/reader.h"
#include "trace/ranks.h"
#include "trace/registry.h"

#define MAX_FILES 32
#define MAX_SETTINGS 8
#define MAX_ROWS 20000 // a few bytes may describe billions, rightly
#define SAMPLED_TABLES 3

typedef struct Run {
    Arena arena;
    const char *folder;
    Effort effort;
    uint64_t chance;
    Trace *trace;
    bool is_damaged;
} Run;

void abort_because_not(const char *what) {
    fprintf(stderr, "it does not hold that %s\n", what);
    abort();
}

static uint64_t mix(uint64_t state, uint64_t value) {
    return hash_bytes(KEY_OF(((struct { uint64_t a, b; }){state, value})));
}

static size_t choose(Run *run, size_t count) {
    run->chance = mix(run->chance, count);
    return run->chance % count;
}

static char *path_of(Run *run, weft_text name) {
    char *path = arena_printf(&run->arena, "%s/%.*s", run->folder, (int)name.size, name.data);
    require(path, "there is memory");
    return path;
}

static const char *write_file(Run *run, weft_text name, weft_text content) {
    char *path = path_of(run, name);
    if (strstr(path + strlen(run->folder), ".."))
        return path;
    for (char *slash = path + strlen(run->folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "wb");
    if (file) { // or the name is a mutated one
        fwrite(content.data, 1, content.size, file);
        fclose(file);
    }
    return path;
}

// No setting may name a file outside the scratch folder.
static void take_settings(Run *run, weft_text lines, weft_options *options) {
    const char **settings = arena_alloc(&run->arena, MAX_SETTINGS, sizeof *settings);
    require(settings, "there is memory");
    options->settings = settings;
    for (options->setting_count = 0; lines.size && options->setting_count < MAX_SETTINGS;) {
        weft_text line = text_split(&lines, '\n');
        if (text_starts_with(line, "gem5.elf="))
            settings[options->setting_count++] =
                arena_printf(&run->arena, "gem5.elf=%s/program", run->folder);
        else if (!text_starts_with(line, "symbols.path="))
            settings[options->setting_count++] = arena_copy(&run->arena, line.data, line.size);
    }
}

bool take_file(weft_text *rest, weft_text *name, weft_text *content) {
    if (!text_starts_with(*rest, FILE_MARK))
        return false;
    *content = text_after(*rest, strlen(FILE_MARK));
    *name = text_split(content, '\n');
    if (!content->data)
        return false;
    const char *next = memmem(content->data, content->size, FILE_MARK, strlen(FILE_MARK));
    *rest = text_after(*content, next ? (size_t)(next - content->data) : content->size);
    content->size -= rest->size;
    return true;
}

// Returns the path to open.
static const char *lay_out(Run *run, weft_text input, weft_options *options) {
    if (!text_starts_with(input, FILE_MARK))
        return write_file(run, text_of("input"), input);
    const char *opened = run->folder;
    weft_text name, content;
    for (int i = 0; i < MAX_FILES && take_file(&input, &name, &content); i++) {
        if (text_is(name, ".settings"))
            take_settings(run, content, options);
        else if (text_is(name, "input"))
            opened = write_file(run, name, content);
        else
            write_file(run, name, content);
    }
    return opened;
}

bool is_json(weft_text text) {
    json_tokener *tokener = json_tokener_new_ex(4 * MAX_NESTING);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object_put(json_tokener_parse_ex(tokener, text.data, (int)text.size));
    if (json_tokener_get_error(tokener) == json_tokener_continue) // a number's end is not seen yet
        json_object_put(json_tokener_parse_ex(tokener, "", 1));
    bool is_valid = json_tokener_get_error(tokener) == json_tokener_success;
    json_tokener_free(tokener);
    return is_valid;
}

// Checks a value and returns its hash.
static uint64_t digest_value(const Column *column, size_t row) {
    if (!column->valid[row])
        return 0;
    if (column->items) {
        weft_value value = column->values[row];
        require(value.list.first + value.list.count <= column->items->count,
                "a list has its items");
        uint64_t digest = 1;
        for (size_t item = 0; item < value.list.count; item++)
            digest = mix(digest, digest_value(column->items, value.list.first + item));
        return digest;
    }
    weft_type type = column->def->type;
    if (type_is_text(type)) {
        require(type == WEFT_TYPE_BLOB || utf8_is_valid(column->texts[row]), "text is UTF-8");
        require(type != WEFT_TYPE_JSON || is_json(column->texts[row]), "JSON is valid");
        return hash_bytes(column->texts[row]);
    }
    weft_value value = column->values[row];
    require(type == WEFT_TYPE_BOOL     ? value.u <= 1
            : type == WEFT_TYPE_INT32  ? value.i == (int32_t)value.i
            : type == WEFT_TYPE_UINT32 ? value.u <= UINT32_MAX
                                       : true,
            "a number fits its column's type");
    return ~value.u;
}

// Fills a digest for each column. UNKNOWN if the scan fails or is too long.
static int64_t digest_scan(const Table *table, const int *picked, size_t count, uint64_t *digests) {
    weft_error error;
    Reader *reader = reader_open(table, picked, count, &error);
    const Batch *batch = NULL;
    int64_t rows = 0;
    bool ok = reader != NULL;
    // When Perfetto's backlog drains depends on its bytes, so asking for args may reorder slices.
    bool is_unordered =
        strcmp(table->trace->format_name, "perfetto") == 0 && strcmp(table->name, "slice") == 0;
    uint64_t weight = is_unordered ? 1 : 31;
    while (ok && (ok = rows < MAX_ROWS && reader_next(reader, &batch, &error)) && batch) {
        rows += (int64_t)batch->rows;
        for (size_t i = 0; i < count; i++)
            for (size_t row = 0; row < batch->rows; row++)
                digests[i] = digests[i] * weight + mix(0, digest_value(&batch->columns[i], row));
    }
    reader_close(reader);
    return ok ? rows : UNKNOWN;
}

static void check_subset(const Table *table, const int *picked, size_t count, int64_t rows,
                         const uint64_t *expected) {
    uint64_t digests[2] = {0};
    int64_t found = digest_scan(table, picked, count, digests);
    bool agrees = found == rows;
    for (size_t i = 0; i < count; i++)
        agrees = agrees && digests[i] == expected[picked[i]];
    if (!agrees)
        fprintf(stderr, "%s.%s\n", table->name, count ? table->columns[picked[0]].name : "");
    require(agrees, "a scan's rows do not depend on the columns asked for");
}

// Returns false if the table is too long to be worth writing out.
static bool check_table(Run *run, const Table *table) {
    size_t count = table->column_count;
    int *all = arena_alloc(&run->arena, count, sizeof *all);
    uint64_t *digests = arena_alloc(&run->arena, count, sizeof *digests);
    require(all && digests, "there is memory");
    require(count > 0, "a table has trace_id");
    for (size_t i = 0; i < count; i++)
        all[i] = (int)i;
    int64_t rows = digest_scan(table, all, count, digests);
    if (rows == UNKNOWN)
        return false;
    // SQLite notices a row's damage only in the columns that it is asked for.
    const char *format = run->trace->format_name;
    if (strcmp(format, "nsys") == 0 || strcmp(format, "nvprof") == 0 ||
        strcmp(format, "rocpd") == 0)
        return true;
    require(table->rows == UNKNOWN || table->rows == rows,
            "the survey counts the rows that a scan gives");
    if (!rows)
        return true;
    for (size_t i = 0; run->effort == EFFORT_FULL && i < count; i++)
        check_subset(table, &all[i], 1, rows, digests);
    int pair[] = {(int)choose(run, count), (int)choose(run, count)};
    check_subset(table, pair, choose(run, pair[0] == pair[1] ? 2 : 3), rows, digests);
    return true;
}

static bool is_damaged(Trace *trace) {
    weft_error error;
    Problems problems = {0};
    bool found = false;
    require(trace_problems(trace, &problems, &error), "there is memory");
    for (size_t i = 0; i < problems.count; i++) {
        const Problem *problem = &problems.items[i];
        // Args that are just within the limit pass it once a Chrome event is around them.
        if (!strstr(problem->message, "nest deeper than the limit"))
            found |= problem->kind == &PROBLEM_CORRUPT || problem->kind == &PROBLEM_TRUNCATED;
    }
    vec_free(&problems);
    return found;
}

static bool check_tables(Run *run) {
    run->is_damaged = is_damaged(run->trace);
    VEC(const Table *) filled = {0};
    bool is_small = true;
    for (size_t i = 0; i < weft_trace_table_count(run->trace); i++) {
        const Table *table = trace_table_at(run->trace, i);
        is_small = is_small && table->rows < MAX_ROWS;
        if (table->ops && (table->rows || run->effort == EFFORT_FULL))
            require(vec_push(&filled, table), "there is memory");
    }
    bool is_sampled = run->effort == EFFORT_SAMPLED && filled.count > SAMPLED_TABLES;
    for (size_t i = 0; i < (is_sampled ? SAMPLED_TABLES : filled.count); i++)
        is_small &= check_table(run, filled.items[is_sampled ? choose(run, filled.count) : i]);
    vec_free(&filled);
    return is_small;
}

static void check_settings(Trace *trace) {
    const Format *format = trace->format;
    weft_error error;
    for (size_t i = 0; format->check_setting && format->settings[i]; i++)
        if (trace_setting(trace, format->settings[i]))
            format->check_setting(trace, text_of(format->settings[i]), &error);
}

static void read_back(const char *path) {
    weft_error error;
    Trace *trace = trace_open(path, &(weft_options){.threads = 1}, NULL, NULL, &error);
    if (trace && trace_survey(trace, &error))
        require(!is_damaged(trace), "a writer's output reads back undamaged");
    weft_trace_close(trace);
}

enum { OUTPUT_CUT, OUTPUT_TEXT, OUTPUT_JSONL, OUTPUT_OWN_STYLE, OUTPUT_FIRST_WRITER };

static bool cut_or_dump(Run *run, size_t output, Conversion *conversion, weft_error *error) {
    Trace *trace = run->trace;
    const Format *format = trace->format;

    if (output == OUTPUT_CUT) {
        int64_t middle = trace->first_ts / 2 + trace->last_ts / 2;
        Window window = choose(run, 2) ? (Window){middle, INT64_MAX}
                                       : (Window){trace->first_ts, middle + (middle < INT64_MAX)};
        return format->cut && trace->first_ts != UNKNOWN &&
               format->cut(trace, window, conversion, error);
    }
    DumpStyle styles[] = {DUMP_TEXT, DUMP_JSONL, format->own_style};
    return format->dump && output_file(&conversion->output, error) &&
           format->dump(trace, styles[output - OUTPUT_TEXT], &conversion->output.file, error);
}

// Written in its own format, a trace may keep the bytes that could not be decoded.
static bool is_worth_reading(Run *run, const Writer *writer) {
    return !(run->is_damaged && strcmp(writer->name, run->trace->format_name) == 0) &&
           (run->effort == EFFORT_FULL || choose(run, 3) == 0);
}

static void write_out(Run *run, size_t output) {
    weft_error error;
    Catalog catalog = {0};
    Conversion conversion = {.catalog = &catalog, .output.path = path_of(run, text_of(".output"))};
    require(vec_push(&catalog.traces, run->trace), "there is memory");
    const Writer *writer =
        output < OUTPUT_FIRST_WRITER ? NULL : writer_at(output - OUTPUT_FIRST_WRITER);
    if ((writer ? writer->write(&conversion, &error)
                : cut_or_dump(run, output, &conversion, &error)) &&
        writer && is_worth_reading(run, writer) && output_finish(&conversion.output, &error)) {
        read_back(conversion.output.path);
        folder_remove(conversion.output.path);
    }
    output_close(&conversion.output);
    buffer_free(&conversion.notes);
    catalog_free(&catalog);
}

static void write_outputs(Run *run) {
    size_t count = OUTPUT_FIRST_WRITER;
    while (writer_at(count - OUTPUT_FIRST_WRITER))
        count++;
    for (size_t output = 0; run->effort == EFFORT_FULL && output < count; output++)
        write_out(run, output);
    write_out(run, choose(run, count));
}

static const char *format_named(const char *target) {
    for (size_t i = 0; format_at(i); i++)
        if (strcmp(format_at(i)->name, target) == 0)
            return target;
    return NULL;
}

bool exercise(weft_text input, const char *target, Effort effort) {
    if (strcmp(target, "index") == 0)
        return exercise_index(input);
    Run run = {.effort = effort, .chance = hash_bytes(input)};
    char *folder = arena_printf(&run.arena, "%s/weft-fuzz-XXXXXX", scratch_folder());
    require(folder && mkdtemp(folder), "a scratch folder can be made");
    run.folder = folder;
    // Threads are slow to start and make coverage vary, so few runs have them.
    weft_options options = {.format = format_named(target), .threads = choose(&run, 64) ? 1 : 2};
    const char *path = lay_out(&run, input, &options);

    weft_error error;
    Traces traces = {0};
    bool opened = traces_open(&(Opening){trace_open, &options, NULL, NULL}, path, &traces, &error);
    run.trace = opened ? traces.items[choose(&run, traces.count)] : NULL;
    if (opened && trace_survey(run.trace, &error) && check_tables(&run)) {
        check_settings(run.trace);
        write_outputs(&run);
    }
    traces_close(&traces);
    folder_remove(folder);
    arena_free(&run.arena);
    return opened;
}
