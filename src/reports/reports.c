#include "reports/reports.h"

#include "query/views.h"
#include "table/kept.h"
#include "timeline/tables.h"

static const char PREFIX[] = "report_", PLOT_PREFIX[] = "plot_";
static const char *const KEYS[] = {"needs:", "plot:"};

// Takes the next line of the opening comment off `rest`.
static bool next_comment(weft_text *rest, weft_text *line) {
    if (!rest->data || !text_starts_with(*rest, "--"))
        return false;
    *line = text_trimmed(text_after(text_split(rest, '\n'), 2));
    return true;
}

static bool is_key(weft_text line) {
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (text_starts_with(line, KEYS[i]))
            return true;
    return false;
}

bool report_parse(Report *report, const char *path, const char *sql, Arena *arena) {
    weft_text name = text_of(strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
    bool is_plot = text_starts_with(name, PLOT_PREFIX);
    name = text_after(name, is_plot                          ? strlen(PLOT_PREFIX)
                            : text_starts_with(name, PREFIX) ? strlen(PREFIX)
                                                             : 0);
    name.size -= text_ends_with(name, ".sql") ? strlen(".sql") : 0;
    weft_text rest = text_of(sql), title = name, line;
    Buffer description = {0};
    for (bool is_first = true; next_comment(&rest, &line); is_first = false) {
        if (is_key(line) || !line.size)
            continue;
        if (is_first)
            title = line;
        else
            buffer_printf(&description, "%s%.*s", description.size ? " " : "", (int)line.size,
                          line.data);
    }
    *report = (Report){
        .name = arena_copy(arena, name.data, name.size),
        .title = arena_copy(arena, title.data, title.size),
        .description = arena_string(arena, buffer_string(&description)),
        .sql = arena_string(arena, sql),
        .is_findings = text_ends_with(name, "findings"),
        .is_plot = is_plot,
    };
    bool ok =
        report->name && report->title && report->description && report->sql && !description.failed;
    buffer_free(&description);
    return ok;
}

// What a reader wants to see first.
static size_t rank_of(const Report *report) {
    static const char *const leading[] = {
        "gpu_load",         "gpu_kernels",        "gpu_devices",      "gpu_kernel_lengths",
        "gpu_by_range",     "armnn_layers",       "armnn_inferences", "armnn_latency",
        "cpu_use",          "cpu_threads",        "cpu_ipc_threads",  "gem5_op_groups",
        "gem5_ipc_by_core", "gem5_hot_functions", "gem5_miss_ratio",  "gem5_addresses",
        "gem5_op_classes",  "gem5_op_mix",        "gem5_commands",    "phos_memory",
        "phos_handles",
    };
    size_t rank = 0;
    while (rank < COUNT_OF(leading) && strcmp(leading[rank], report->name) != 0)
        rank++;
    bool fits_any_format = !strchr(report->name, '_');
    return report->is_findings ? 0 : 1 + rank + fits_any_format;
}

static int compare_reports(const void *left, const void *right) {
    const Report *a = left, *b = right;
    int order = COMPARE(rank_of(a), rank_of(b));
    return order ? order : strcmp(a->name, b->name);
}

bool reports_built_in(Reports *reports, Arena *arena) {
    for (const EmbeddedFile *file = BUILT_IN_SQL; file->name; file++) {
        Report report;
        if ((text_starts_with(view_name(file), PREFIX) ||
             text_starts_with(view_name(file), PLOT_PREFIX)) &&
            !(report_parse(&report, file->name, file->text, arena) && vec_push(reports, report)))
            return false;
    }
    vec_sort(reports, compare_reports);
    return true;
}

weft_text report_key(const Report *report, const char *key) {
    weft_text rest = text_of(report->sql), line;
    while (next_comment(&rest, &line))
        if (text_is(text_split(&line, ':'), key) && line.data)
            return text_trimmed(line);
    return (weft_text){0};
}

bool report_applies(const Report *report, const Catalog *catalog) {
    for (weft_text needs = report_key(report, "needs"); needs.size;) {
        weft_text name = text_trimmed(text_split(&needs, ','));
        bool is_supplied = false;
        for (size_t i = 0; !is_supplied && i < catalog->traces.count; i++) {
            const Table *table = map_find(&catalog->traces.items[i]->tables, name);
            is_supplied = table && table->ops && table->rows != 0;
        }
        if (!is_supplied)
            return false;
    }
    return true;
}

static bool keep(const Trace *trace, const char *name, const int *columns, size_t count) {
    Table *table = trace_table(trace, name);
    return table && table_keep(table, columns, count);
}

// The columns are those that the built-in reports and the tables behind them read.
static bool keep_tables(const Trace *trace) {
    static const int runs[] = {RUN_TS, RUN_DUR, RUN_CPU, RUN_UTID, RUN_TID, RUN_END_STATE};
    static const int work[] = {OP_TS,    OP_DUR,       OP_KIND,    OP_NAME,
                               OP_PID,   OP_DEVICE,    OP_STREAM,  OP_CORRELATION_ID,
                               OP_BYTES, OP_COPY_KIND, OP_SLICE_ID};
    static const int calls[] = {
        CALL_TS,      CALL_DUR, CALL_API, CALL_NAME, CALL_PID, CALL_TID, CALL_CORRELATION_ID,
        CALL_SLICE_ID};
    static const int slices[] = {SLICE_TS,       SLICE_DUR,      SLICE_NAME,
                                 SLICE_CATEGORY, SLICE_TRACK_ID, SLICE_UTID};
    const Table *ops = trace_table(trace, "gpu_op");
    return ops && keep(trace, "sched", runs, COUNT_OF(runs)) &&
           keep(trace, "gpu_op", work, COUNT_OF(work)) &&
           keep(trace, "gpu_call", calls, COUNT_OF(calls)) &&
           (!ops->ops ||
            keep(trace, "slice", slices, COUNT_OF(slices))); // else only one report reads them
}

bool reports_keep_tables(const Catalog *catalog, weft_error *error) {
    for (size_t i = 0; i < catalog->traces.count; i++)
        if (!keep_tables(catalog->traces.items[i]))
            return fail_memory(error);
    return true;
}

static bool is_drawn_on(const Reports *reports, const Catalog *catalog, const char *view) {
    for (const Report *user = reports->items; user < reports->items + reports->count; user++)
        if (user->is_findings && strstr(user->sql, view) && report_applies(user, catalog))
            return true;
    return false;
}

bool reports_keep_shared(Reports *reports, const Catalog *catalog, Engine *engine, Arena *arena,
                         weft_error *error) {
    for (Report *report = reports->items; report < reports->items + reports->count; report++) {
        const char *view = arena_printf(arena, "%s%s", PREFIX, report->name);
        if (!view)
            return fail_memory(error);
        if (report->is_findings || !report_applies(report, catalog) ||
            !is_drawn_on(reports, catalog, view))
            continue;
        const char *keeping = arena_printf(
            arena, "CREATE TABLE kept_%s AS FROM %s; CREATE OR REPLACE VIEW %s AS FROM kept_%s",
            view, view, view, view);
        // A report that fails here fails again in its turn, where that is told.
        if (keeping && engine_run(engine, keeping, NULL, NULL, error))
            report->kept = arena_printf(arena, "FROM %s", view);
    }
    return true;
}
