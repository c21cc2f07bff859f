#include "table/kept.h"

#include "table/column_file.h"
#include "table/reader.h"

typedef struct Kept {
    Table original, copy;
    const int *columns;
    size_t count;
    pthread_mutex_t lock;
    bool is_made;
    ColumnFile file;
    int64_t offset_ns; // that the copy's times have
} Kept;

static bool add_batch(void *file, const Batch *batch, weft_error *error) {
    return column_file_add(file, batch, error);
}

static bool start(Scan *scan, weft_error *error) {
    Kept *kept = scan->table->data;
    pthread_mutex_lock(&kept->lock);
    if (!kept->is_made) {
        kept->offset_ns = scan->trace->offset_ns;
        kept->is_made = table_visit(&kept->original, kept->columns, kept->count, add_batch,
                                    &kept->file, error) &&
                        column_file_finish(&kept->file, NULL, error);
        if (!kept->is_made)
            column_file_close(&kept->file);
    }
    bool ok = kept->is_made;
    pthread_mutex_unlock(&kept->lock);
    return ok;
}

static Step claim(Worker *worker, weft_error *error) {
    (void)error;
    const Kept *kept = worker->scan->table->data;
    return worker->part < kept->file.blocks.count ? STEP_MORE : STEP_END;
}

// Takes off what the first scan added to ids and times, because this scan adds it again.
static Step fill(Worker *worker, Batch *batch, weft_error *error) {
    const Kept *kept = worker->scan->table->data;
    if (!column_file_read(&kept->file, worker->part, batch, error))
        return STEP_FAILED;
    for (size_t i = 0; i < batch->column_count; i++) {
        Column *column = &batch->columns[i];
        uint64_t added = column->def->is_id ? (uint64_t)worker->scan->trace->id << ID_BITS
                         : strcmp(column->def->name, "ts") == 0 ? (uint64_t)kept->offset_ns
                                                                : 0;
        for (size_t row = 0; added && row < batch->rows; row++)
            column->values[row].u -= added;
    }
    return STEP_END;
}

static const ScanOps OPS = {.start = start, .claim = claim, .fill = fill};

bool table_keep(Table *table, const int *columns, size_t count) {
    if (!table->ops || table->kept)
        return true;
    Kept *kept = malloc(sizeof *kept);
    if (!kept)
        return false;
    *kept = (Kept){.original = *table,
                   .copy = *table,
                   .columns = columns,
                   .count = count,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .file.column_count = table->column_count - 1};
    kept->copy.ops = &OPS;
    kept->copy.data = kept;
    table->kept = kept;
    return true;
}

static bool has_column(const Kept *kept, int column) {
    for (size_t i = 0; i < kept->count; i++)
        if (kept->columns[i] == column)
            return true;
    return column < 0 || (size_t)column == kept->file.column_count; // NULLs, or trace_id
}

const Table *table_to_scan(const Table *table, const int *picked, size_t count) {
    for (size_t i = 0; table->kept && i < count; i++)
        if (!has_column(table->kept, picked[i]))
            return table;
    return table->kept ? &table->kept->copy : table;
}

void table_drop_kept(Table *table) {
    if (table->kept)
        column_file_close(&table->kept->file);
    free(table->kept);
    table->kept = NULL;
}
