// DuckDB's hash tables spill only in part, so grouping millions of names needs more memory than
// anything else does. A limit that the user did not choose therefore grows when a statement needs
// it.
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "query/duck.h"

#define GROWTH 2
#define MOST_MEMORY (16 * DEFAULT_MEMORY_LIMIT)

static bool succeeds(duckdb_connection connection, const char *sql) {
    return duckdb_query(connection, sql, NULL) == DuckDBSuccess;
}

// It stays if SQL has set another since, or if DuckDB refuses, as in a confined engine.
static bool raise_limit(Engine *engine, duckdb_connection connection) {
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t raised = GROWTH * engine->memory_limit;
    char sql[256];
    snprintf(
        sql, sizeof sql,
        "SELECT error('changed') WHERE current_setting('memory_limit') != format_bytes(%" PRIu64
        "); SET memory_limit = '%" PRIu64 "B'",
        (uint64_t)engine->memory_limit, raised);
    if (raised > MIN(MOST_MEMORY, machine / 2) || !succeeds(connection, sql))
        return false;
    engine->memory_limit = raised;
    return true;
}

static bool quotes_a_pipe(const char *sql) {
    for (weft_text rest = text_of(sql); rest.data;) {
        weft_text piece = text_split(&rest, '\'');
        char path[PATH_MAX];
        struct stat status;
        snprintf(path, sizeof path, "%.*s", (int)MIN(piece.size, sizeof path), piece.data);
        if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
            return true;
    }
    return false;
}

// A second run would find a pipe empty, or add to what the first one wrote.
void memory_limit_note_sql(Engine *engine, const char *sql) {
    static const char *const signs[] = {
        "/dev/std",          "/dev/fd/",        "/proc/self/fd/",     "PARTITION_BY",
        "PER_THREAD_OUTPUT", "FILE_SIZE_BYTES", "ROW_GROUPS_PER_FILE"};
    bool is_unsafe = quotes_a_pipe(sql);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        is_unsafe |= strcasestr(sql, signs[i]) != NULL;
    if (is_unsafe)
        engine->limit_may_grow = false; // for good, since a view may keep the pipe's name
}

bool memory_limit_outgrow(Engine *engine, duckdb_connection connection, uint64_t too_small) {
    pthread_mutex_lock(&engine->limit_lock);
    bool is_higher = engine->limit_may_grow &&
                     (engine->memory_limit > too_small || raise_limit(engine, connection));
    pthread_mutex_unlock(&engine->limit_lock);
    return is_higher;
}
