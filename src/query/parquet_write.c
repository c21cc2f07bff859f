#include <stdio.h>
#include <unistd.h>

#include "codec/json_writer.h"
#include "query/engine.h"
#include "query/parquet.h"
#include "query/window.h"

// Smaller than DuckDB's default, so that a group of wide rows fits the memory limit.
#define ROW_GROUP_ROWS 32768
#define SMALL_ROW_GROUP_ROWS BATCH_ROWS // for a second try

typedef struct Export {
    Catalog *catalog;
    Engine *engine;
    char *folder;
    const Window *window; // or NULL
    bool keeps_launched_work;
    Buffer manifest;
    Buffer uncut; // the names of the tables that have rows but no times
} Export;

static bool is_about_entities(const char *table) {
    static const char *const names[] = {"trace",   "parquet_source", "fact",   "problem",
                                        "machine", "process",        "thread", "track"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(table, names[i]) == 0)
            return true;
    return false;
}

static bool is_empty(const Union *all) {
    for (size_t i = 0; i < all->member_count; i++)
        if (all->members[i].table->ops && all->members[i].table->rows != 0)
            return false;
    return true;
}

static void add_filter(Export *export, const Union *all, Buffer *sql) {
    if (export->window &&
        !add_window_filter(sql, all, *export->window, export->keeps_launched_work) &&
        !is_about_entities(all->name))
        buffer_printf(&export->uncut, "%s%s", export->uncut.size ? ", " : "", all->name);
}

static void describe_table(JsonWriter *json, const Union *all, bool has_rows) {
    json_new_line(json);
    json_begin_object(json);
    json_string(json_key(json, "name"), all->name);
    if (!has_rows)
        json_bool(json_key(json, "empty"), true);
    json_begin_array(json_key(json, "columns"));
    for (size_t i = 0; i + 1 < all->column_count; i++) {
        const ColumnDef *column = &all->columns[i];
        json_begin_object(json);
        json_string(json_key(json, "name"), column->name);
        json_string(json_key(json, "type"), type_sql_name(column->type));
        if (column->is_list)
            json_bool(json_key(json, "list"), true);
        if (column->is_id)
            json_bool(json_key(json, "id"), true);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static bool run_copy(Export *export, Buffer *sql, int group_rows, uint64_t *rows,
                     weft_error *error) {
    size_t size = sql->size;
    buffer_printf(sql, ", ROW_GROUP_SIZE %d)", group_rows);
    bool ok = (!sql->failed || fail_memory(error)) &&
              engine_run_unguarded(export->engine, buffer_string(sql), rows, error);
    sql->size = size;
    return ok;
}

static bool write_table(Export *export, const Union *all, bool *has_rows, weft_error *error) {
    Buffer sql = {0}, path = {0};
    buffer_add_string(&sql, "COPY (SELECT ");
    for (size_t i = 0; i < all->column_count; i++) {
        buffer_add_string(&sql, i ? ", " : "");
        add_sql_identifier(&sql, all->columns[i].name);
        buffer_add_string(&sql, all->columns[i].names ? "::VARCHAR AS " : " AS ");
        add_sql_identifier(&sql, all->columns[i].name);
    }
    buffer_printf(&sql, " FROM weft_table('%s')", all->name);
    add_filter(export, all, &sql);
    buffer_add_string(&sql, ") TO ");
    buffer_printf(&path, "%s/%s.parquet", export->folder, all->name);
    add_sql_string(&sql, buffer_string(&path));
    buffer_printf(&sql,
                  " (FORMAT parquet, COMPRESSION zstd, KV_METADATA {weft_format_version: '%d'}",
                  PARQUET_FORMAT_VERSION);
    uint64_t rows = 0;
    bool ok = (!path.failed || fail_memory(error)) &&
              (run_copy(export, &sql, ROW_GROUP_ROWS, &rows, error) ||
               (error->status == WEFT_ERROR_MEMORY &&
                run_copy(export, &sql, SMALL_ROW_GROUP_ROWS, &rows, error)));
    // Only writing a table shows whether a window or a rewrite has left it any rows.
    *has_rows = rows > 0;
    if (ok && !*has_rows && unlink(buffer_string(&path)) != 0)
        ok = fail_errno(error, "remove", buffer_string(&path));
    buffer_free(&sql);
    buffer_free(&path);
    return ok;
}

static void describe_link(JsonWriter *json, ClockLink link, int64_t moved_by) {
    json_begin_object(json);
    json_string(json_key(json, "clock"), link.clock);
    json_int(json_key(json, "offset_ns"), (int64_t)((uint64_t)link.offset_ns - (uint64_t)moved_by));
    if (link.uncertainty_ns != UNKNOWN)
        json_int(json_key(json, "uncertainty_ns"), link.uncertainty_ns);
    json_end_object(json);
}

// Times are exported as aligned, so a trace that was moved is no longer on its own clock.
static void describe_source(JsonWriter *json, const Trace *trace) {
    json_new_line(json);
    json_begin_object(json);
    json_string(json_key(json, "format"), trace->format_name);
    if (trace->clock)
        json_string(json_key(json, "clock"), trace->offset_ns ? "aligned" : trace->clock);
    json_begin_array(json_key(json, "clock_links"));
    for (size_t i = 0; i < trace->clock_links.count; i++)
        describe_link(json, trace->clock_links.items[i], trace->offset_ns);
    if (trace->clock && trace->offset_ns)
        describe_link(json, (ClockLink){.clock = trace->clock}, trace->offset_ns);
    json_end_array(json);
    json_end_object(json);
}

static bool write_tables(Export *export, weft_error *error) {
    JsonWriter *json = &(JsonWriter){.out = &export->manifest};
    char release[64];
    snprintf(release, sizeof release, "weft %s", weft_version());
    json_begin_object(json);
    json_int(json_key(json, "format_version"), PARQUET_FORMAT_VERSION);
    json_string(json_key(json, "written_by"), release);
    json_begin_array(json_key(json, "sources"));
    bool is_aligned = false;
    for (size_t i = 0; i < export->catalog->traces.count; i++) {
        Trace *trace = export->catalog->traces.items[i];
        if (!trace_survey(trace, error))
            return false;
        describe_source(json, trace);
        is_aligned |= trace->offset_ns || trace->is_aligned_already;
    }
    json_end_array(json);
    json_new_line(json);
    json_bool(json_key(json, "aligned"), is_aligned);
    json_begin_array(json_key(json, "tables"));
    Names names;
    bool ok = catalog_table_names(export->catalog, &names, error);
    for (size_t i = 0; ok && i < names.count; i++) {
        const Union *all;
        ok = catalog_find(export->catalog, names.items[i], &all, error);
        if (!ok || all->members[0].table->is_derived)
            continue;
        bool has_rows = !is_empty(all);
        ok = !has_rows || write_table(export, all, &has_rows, error);
        describe_table(json, all, has_rows);
    }
    json_end_array(json);
    json_end_object(json);
    buffer_add_char(json->out, '\n');
    return ok && (!json->out->failed || fail_memory(error));
}

static bool write_export(Conversion *conversion, const Window *window, weft_error *error) {
    const char *folder = output_folder(&conversion->output, error);
    if (!folder)
        return false;
    // In full, or DuckDB would take a name such as ~x or s3: for something else.
    Export export = {.catalog = conversion->catalog,
                     .folder = realpath(folder, NULL),
                     .window = window,
                     .keeps_launched_work = conversion->keeps_launched_work};
    Sink manifest = {0};
    if (export.folder || fail_errno(error, "create", conversion->output.path))
        export.engine = engine_open(conversion->catalog, error);
    bool ok = export.engine && write_tables(&export, error) &&
              output_member(&conversion->output, MANIFEST_NAME, &manifest, error);
    if (ok)
        buffer_add_text(&manifest.buffer, buffer_text(&export.manifest));
    ok = ok && sink_finish(&manifest, error);
    if (export.uncut.size)
        buffer_printf(&conversion->notes, "these tables have no ts, so they are kept whole: %s\n",
                      buffer_string(&export.uncut));
    buffer_free(&export.uncut);
    sink_close(&manifest);
    engine_close(export.engine);
    buffer_free(&export.manifest);
    free(export.folder);
    return ok;
}

static bool write_all(Conversion *conversion, weft_error *error) {
    return write_export(conversion, NULL, error);
}

bool parquet_cut(Trace *trace, Window window, Conversion *conversion, weft_error *error) {
    (void)trace;
    return write_export(conversion, &window, error);
}

const Writer PARQUET_WRITER = {
    .name = "parquet", .suffixes = (const char *const[]){".parquet", NULL}, .write = write_all};
