#include "codec/sqlite/rows.h"

#define PART_ROWS 32768
#define MAX_PARTS 4096 // of one table; rowids may be sparse
#define BACKLOG_ROWS 256
#define MAX_VISITED_COLUMNS 8
// Past these, a part is taken to be beyond repair.
#define MAX_STRAYS 64
#define SINGLE_PROBES 1024

// UNKNOWN where damage hides it.
static int64_t extreme_rowid(sqlite3 *connection, const StoredTable *table, const char *order) {
    sqlite3_stmt *statement;
    prepare_formatted(connection, &statement, "SELECT _rowid_ FROM \"%w\" ORDER BY 1 %s LIMIT 1",
                      table->name, order);
    int64_t rowid =
        statement && sqlite3_step(statement) == SQLITE_ROW ? column_integer(statement, 0) : UNKNOWN;
    sqlite3_finalize(statement);
    return rowid;
}

bool plan_add(Plan *plan, const Database *database, sqlite3 *connection, const StoredTable *table,
              size_t owner, weft_error *error) {
    int64_t lowest = table->has_rowid ? extreme_rowid(connection, table, "ASC") : UNKNOWN;
    int64_t highest = lowest == UNKNOWN ? UNKNOWN : extreme_rowid(connection, table, "DESC");
    uint64_t span = highest > lowest ? (uint64_t)highest - (uint64_t)lowest : 0;
    uint64_t count = MIN(MIN(span, database->size) / PART_ROWS, MAX_PARTS - 1) + 1;
    Part part = {table, ALL_ROWS, owner};
    for (uint64_t i = 1; i < count; i++) {
        part.range.last = (int64_t)((uint64_t)lowest + span / count * i);
        if (!vec_push(plan, part))
            return fail_memory(error);
        part.range = (RowRange){part.range.last + 1, INT64_MAX};
    }
    return vec_push(plan, part) || fail_memory(error);
}

bool plan_table(Plan *plan, const StoredTable *table, weft_error *error) {
    sqlite3 *connection = NULL;
    bool ok = database_connect(table->database, &connection, error) &&
              plan_add(plan, table->database, connection, table, 0, error);
    sqlite3_close(connection);
    return ok;
}

// Called by SQLite for each row, inside its own loop, which spares a step and a call per column.
// It lets a row through, and so ends the step, only when the backlog is full.
static void take_numbers(sqlite3_context *context, int count, sqlite3_value **values) {
    Backlog *backlog = sqlite3_user_data(context);
    if (UNLIKELY((size_t)count != backlog->width || backlog->count == backlog->limit))
        return;
    int64_t *row = backlog->values + backlog->count++ * backlog->width;
    for (int i = 0; i < count; i++)
        row[i] = value_integer(values[i]);
    sqlite3_result_int(context, backlog->count == backlog->limit);
}

static bool connect_once(Rows *rows, weft_error *error) {
    if (rows->connection)
        return true;
    return database_connect(rows->database, &rows->connection, error) &&
           (sqlite3_create_function(rows->connection, "take_numbers", -1,
                                    SQLITE_UTF8 | SQLITE_DIRECTONLY, &rows->backlog, take_numbers,
                                    NULL, NULL) == SQLITE_OK ||
            fail_memory(error));
}

static bool prepare(Rows *rows, const StoredTable *table, const int *columns, size_t count,
                    weft_error *error) {
    if (!connect_once(rows, error))
        return false;
    sqlite3_finalize(rows->statement);
    rows->statement = NULL;
    rows->table = table;
    sqlite3_str *list = sqlite3_str_new(rows->connection);
    sqlite3_str_appendall(list, table->has_rowid ? "_rowid_" : "0");
    for (size_t i = 0; i < count; i++)
        sqlite3_str_appendf(list, ", \"%w\"",
                            table->columns[columns ? (size_t)columns[i] : i].name);
    const char *from = table->has_rowid ? "_rowid_ >= ?" : "1";
    int status = sqlite3_str_errcode(list);
    if (status == SQLITE_OK && rows->backlog.width)
        status =
            prepare_formatted(rows->connection, &rows->statement,
                              "SELECT 0 FROM main.\"%w\" NOT INDEXED WHERE %s AND take_numbers(%s)",
                              table->name, from, sqlite3_str_value(list));
    else if (status == SQLITE_OK)
        status = prepare_formatted(rows->connection, &rows->statement,
                                   "SELECT %s FROM main.\"%w\" NOT INDEXED WHERE %s",
                                   sqlite3_str_value(list), table->name, from);
    sqlite3_free(sqlite3_str_finish(list));
    if (status_is_fatal(status))
        return fail_sqlite(error, rows->database, status);
    if (status != SQLITE_OK)
        problems_add(rows->log, &PROBLEM_CORRUPT, rows->database->input.name, table->offset, 1,
                     "the definition of %s is damaged, so it reads as empty", table->name);
    return true;
}

bool rows_select(Rows *rows, const StoredTable *table, const int *columns, size_t count,
                 weft_error *error) {
    rows->backlog.width = 0;
    return prepare(rows, table, columns, count, error);
}

bool rows_select_numbers(Rows *rows, const StoredTable *table, const int *columns, size_t count,
                         weft_error *error) {
    free(rows->backlog.values);
    rows->backlog = (Backlog){.values = calloc(BACKLOG_ROWS * (count + 1), sizeof(int64_t)),
                              .width = count + 1};
    return rows->backlog.values ? prepare(rows, table, columns, count, error) : fail_memory(error);
}

// As sqlite3_step, and gives the rowid. With numbers, it may read `ahead` rows at once.
static ALWAYS_INLINE int advance(Rows *rows, size_t ahead, int64_t *rowid) {
    Backlog *backlog = &rows->backlog;
    if (!backlog->width) {
        int status = sqlite3_step(rows->statement);
        *rowid = status == SQLITE_ROW ? sqlite3_column_int64(rows->statement, 0) : 0;
        return status;
    }
    if (backlog->taken == backlog->count && backlog->status == SQLITE_ROW) {
        backlog->taken = backlog->count = 0;
        backlog->limit = ahead;
        backlog->status = sqlite3_step(rows->statement);
    }
    *rowid = 0;
    if (backlog->taken == backlog->count)
        return backlog->status;
    rows->numbers = backlog->values + backlog->taken++ * backlog->width;
    *rowid = rows->numbers[0];
    return SQLITE_ROW;
}

static void restart_at(Rows *rows, int64_t rowid) {
    sqlite3_reset(rows->statement);
    rows->backlog.taken = rows->backlog.count = 0;
    rows->backlog.status = SQLITE_ROW;
    if (rows->table->has_rowid)
        sqlite3_bind_int64(rows->statement, 1, rowid);
}

void rows_seek(Rows *rows, RowRange range) {
    if (rows->statement)
        restart_at(rows, range.first);
    rows->range = range;
    rows->rowid = 0;
    rows->next = range.first;
    rows->strays = 0;
    rows->ended = !rows->statement;
}

static bool can_read_from(Rows *rows, int64_t rowid) {
    restart_at(rows, rowid);
    int64_t found;
    int status = advance(rows, 1, &found);
    return status == SQLITE_DONE || (status == SQLITE_ROW && found >= rowid);
}

// Moves `good` or `bad` to `rowid`, by whether reading works from there. A damaged row may claim
// gigabytes, which makes each try of it slow. So `rowids` first finds the row without reading it,
// and if it fails, `bad` moves all the way to it.
static void probe(Rows *rows, sqlite3_stmt *rowids, int64_t rowid, int64_t *good, int64_t *bad) {
    sqlite3_bind_int64(rowids, 1, rowid);
    int status = sqlite3_step(rowids);
    int64_t found = status == SQLITE_ROW ? sqlite3_column_int64(rowids, 0) : rowid;
    sqlite3_reset(rowids);
    if (status == SQLITE_DONE || (found >= rowid && can_read_from(rows, rowid)))
        *good = rowid;
    else
        *bad = MAX(found, rowid);
}

// The first rowid after `bad` from which reading works again, or UNKNOWN. Rowids are tried one by
// one at first, so that a good page between two bad ones is not passed over.
static int64_t find_readable(Rows *rows, sqlite3_stmt *rowids, int64_t bad) {
    int64_t good = UNKNOWN;
    uint64_t stride = 1;
    for (unsigned probes = 1; good == UNKNOWN && bad < rows->range.last; probes++) {
        uint64_t room = (uint64_t)rows->range.last - (uint64_t)bad;
        probe(rows, rowids, (int64_t)((uint64_t)bad + MIN(stride, room)), &good, &bad);
        stride += probes > SINGLE_PROBES ? stride / 4 + 1 : 0;
    }
    while (good != UNKNOWN && bad < good - 1)
        probe(rows, rowids, bad + (int64_t)(((uint64_t)good - (uint64_t)bad) / 2), &good, &bad);
    return good;
}

static bool skip_damage(Rows *rows, weft_error *error) {
    const Database *database = rows->database;
    int64_t bad = rows->next == INT64_MIN ? 0 : rows->next;
    // With nothing cached, the last page read is the one at fault.
    sqlite3_reset(rows->statement);
    sqlite3_db_release_memory(rows->connection);
    can_read_from(rows, bad);
    int64_t offset =
        database->is_cut_short ? (int64_t)database->size : vfs_last_read(rows->connection);
    problems_add(rows->log, database->is_cut_short ? &PROBLEM_TRUNCATED : &PROBLEM_CORRUPT,
                 database->input.name, offset, 1,
                 "rows of %s from rowid %" PRId64 " are unreadable", rows->table->name,
                 MAX(bad, 1));
    sqlite3_stmt *rowids = NULL;
    int status = SQLITE_OK;
    if (rows->table->has_rowid)
        status = prepare_formatted(rows->connection, &rowids,
                                   "SELECT _rowid_ FROM main.\"%w\" NOT INDEXED WHERE _rowid_ >= ?",
                                   rows->table->name);
    rows->next = rowids ? find_readable(rows, rowids, bad) : UNKNOWN;
    sqlite3_finalize(rowids);
    rows->ended = rows->next == UNKNOWN;
    restart_at(rows, rows->next);
    return !status_is_fatal(status) || fail_sqlite(error, database, status);
}

// The next part starts here, unless this one rowid is damaged and the row after it is ours.
static bool is_end_of_range(Rows *rows, int64_t *following) {
    return advance(rows, 1, following) != SQLITE_ROW || *following > rows->range.last;
}

static void report_stray(Rows *rows) {
    problems_add(rows->log, &PROBLEM_CORRUPT, rows->database->input.name, rows->table->offset, 1,
                 "the rowids of %s are out of order near %" PRId64, rows->table->name, rows->rowid);
    rows->ended = ++rows->strays > MAX_STRAYS;
}

// Pages that lead to the same pages could give rows without end, and here no rowid shows it.
static bool number_row(Rows *rows, int64_t *number) {
    *number = rows->rowid + 1;
    if ((uint64_t)*number <= rows->database->size)
        return true;
    problems_add(rows->log, &PROBLEM_CORRUPT, rows->database->input.name, rows->table->offset, 1,
                 "%s has more rows than the file has bytes, so its pages repeat",
                 rows->table->name);
    return false;
}

Step rows_next(Rows *rows, weft_error *error) {
    while (!rows->ended) {
        int64_t rowid;
        int status = advance(rows, BACKLOG_ROWS, &rowid);
        if (UNLIKELY(status != SQLITE_ROW)) {
            if (status == SQLITE_DONE)
                break;
            if (status_is_fatal(status))
                return (void)fail_sqlite(error, rows->database, status), STEP_FAILED;
            if (!skip_damage(rows, error))
                return STEP_FAILED;
            continue;
        }
        if (UNLIKELY(!rows->table->has_rowid) && !number_row(rows, &rowid))
            break;
        if (UNLIKELY(rowid > rows->range.last)) {
            if (is_end_of_range(rows, &rowid))
                break;
            report_stray(rows);
        }
        if (UNLIKELY(rowid < rows->next))
            report_stray(rows);
        rows->rowid = rowid;
        rows->ended |= rowid == rows->range.last;
        rows->next = rowid + (rowid < INT64_MAX);
        return STEP_MORE;
    }
    rows->ended = true;
    return STEP_END;
}

void rows_report(const Rows *rows, const ProblemKind *kind, const char *what) {
    problems_add(rows->log, kind, rows->database->input.name, rows->table->offset, 1,
                 "%s, rowid %" PRId64 ": %s", rows->table->name, rows->rowid, what);
}

void rows_close(Rows *rows) {
    sqlite3_finalize(rows->statement);
    sqlite3_close(rows->connection);
    free(rows->backlog.values);
    *rows = (Rows){0};
}

static const ProblemKind PROBLEM_MISSING_COLUMN = {"missing_column", SEVERITY_WARNING};

bool rows_visit(Rows *rows, const char *table_name, const char *const *columns, RowVisitor *visit,
                void *context, weft_error *error) {
    const StoredTable *table = database_table(rows->database, table_name);
    if (!table)
        return true;
    int picked[MAX_VISITED_COLUMNS];
    size_t count = 0;
    for (; columns[count]; count++) {
        picked[count] = stored_column(table, columns[count]);
        if (picked[count] >= 0)
            continue;
        if (rows->log)
            problems_add(rows->log, &PROBLEM_MISSING_COLUMN, rows->database->input.name, UNKNOWN, 1,
                         "%s has no column %s, so the names or facts in it are not used",
                         table->name, columns[count]);
        return true;
    }
    if (!rows_select(rows, table, picked, count, error))
        return false;
    rows_seek(rows, ALL_ROWS);
    Step step = STEP_MORE;
    while (!rows->ended && (step = rows_next(rows, error)) == STEP_MORE) {
        if (!visit(context, rows, error))
            return false;
        if (value_was_lost(rows->statement))
            return fail_memory(error);
    }
    return step != STEP_FAILED;
}
