#include "query/arrow_query.h"

#include "query/duck.h"

struct ArrowQuery {
    Engine *engine;
    duckdb_connection connection;
    duckdb_prepared_statement statement;
    duckdb_arrow_options options;
    duckdb_result rows;
    bool is_running;
    size_t count;
    duckdb_logical_type *types;
    const char **names;
    Map taken_names;
};

static bool succeeded(duckdb_error_data outcome, weft_error *error) {
    bool ok = !duckdb_error_data_has_error(outcome) ||
              fail_query(error, duckdb_error_data_message(outcome));
    duckdb_destroy_error_data(&outcome);
    return ok;
}

static bool describe_columns(ArrowQuery *query) {
    size_t count = duckdb_prepared_statement_column_count(query->statement);
    query->types = calloc(count + 1, sizeof(duckdb_logical_type));
    query->names = calloc(count + 1, sizeof *query->names);
    bool ok = query->types && query->names;
    while (ok && query->count < count) {
        size_t i = query->count++;
        const char *name = duckdb_prepared_statement_column_name(query->statement, i);
        const char *kept = name ? arena_string(&query->taken_names.arena, name) : NULL;
        duckdb_free((void *)name);
        query->names[i] = kept ? unique_column_name(&query->taken_names, kept) : NULL;
        query->types[i] = duckdb_prepared_statement_column_logical_type(query->statement, i);
        ok = query->names[i] && query->types[i];
    }
    return ok;
}

ArrowQuery *arrow_query_open(Engine *engine, const char *sql, weft_error *error) {
    ArrowQuery *query = calloc(1, sizeof *query);
    if (!query)
        return (void)fail_memory(error), NULL;
    query->engine = engine;
    bool ok = engine_prepare_select(engine, sql, &query->connection, &query->statement, error) &&
              (!duckdb_nparams(query->statement) ||
               fail(error, WEFT_ERROR_QUERY, "a query cannot have parameters"));
    if (ok)
        duckdb_connection_get_arrow_options(query->connection, &query->options);
    if (ok && ((query->options && describe_columns(query)) || fail_memory(error)))
        return query;
    arrow_query_close(query);
    return NULL;
}

bool arrow_query_schema(const ArrowQuery *query, struct ArrowSchema *schema, weft_error *error) {
    return succeeded(
        duckdb_to_arrow_schema(query->options, query->types, query->names, query->count, schema),
        error);
}

static bool same_layout(const struct ArrowSchema *a, const struct ArrowSchema *b) {
    bool same = strcmp(a->format, b->format) == 0 && a->n_children == b->n_children &&
                !a->dictionary == !b->dictionary;
    for (int64_t i = 0; same && i < a->n_children; i++)
        same = same_layout(a->children[i], b->children[i]);
    return same;
}

// DuckDB binds a query again if a table or view has been replaced since it was prepared, and a
// consumer reads arrays by the schema that it was given, unchecked.
static bool check_layout(ArrowQuery *query, weft_error *error) {
    duckdb_logical_type *types = calloc(query->count + 1, sizeof(duckdb_logical_type));
    if (!types)
        return fail_memory(error);
    bool same = duckdb_column_count(&query->rows) == query->count;
    for (size_t i = 0; same && i < query->count; i++)
        types[i] = duckdb_column_logical_type(&query->rows, i);
    struct ArrowSchema promised = {0}, found = {0};
    bool ok = !same || (arrow_query_schema(query, &promised, error) &&
                        succeeded(duckdb_to_arrow_schema(query->options, types, query->names,
                                                         query->count, &found),
                                  error));
    same = same && ok && same_layout(&promised, &found);
    if (promised.release)
        promised.release(&promised);
    if (found.release)
        found.release(&found);
    for (size_t i = 0; i < query->count; i++)
        duckdb_destroy_logical_type(&types[i]);
    free(types);
    return ok && (same || fail(error, WEFT_ERROR_QUERY,
                               "the query's columns changed before it was read; run it again"));
}

static bool start(ArrowQuery *query, weft_error *error) {
    query->is_running = true;
    return statement_execute(query->engine, query->connection, query->statement, &query->rows,
                             error) &&
           check_layout(query, error);
}

bool arrow_query_next(ArrowQuery *query, struct ArrowArray *array, weft_error *error) {
    array->release = NULL;
    if (!query->is_running && !start(query, error))
        return false;
    duckdb_data_chunk chunk = duckdb_fetch_chunk(query->rows);
    if (!chunk) {
        const char *message = duckdb_result_error(&query->rows);
        return !message || fail_query(error, message);
    }
    bool ok = succeeded(duckdb_data_chunk_to_arrow(query->options, chunk, array), error);
    duckdb_destroy_data_chunk(&chunk);
    return ok;
}

void arrow_query_interrupt(ArrowQuery *query) {
    duckdb_interrupt(query->connection);
}

void arrow_query_close(ArrowQuery *query) {
    if (!query)
        return;
    for (size_t i = 0; i < query->count; i++)
        duckdb_destroy_logical_type(&query->types[i]);
    free(query->types);
    free(query->names);
    map_free(&query->taken_names);
    duckdb_destroy_result(&query->rows);
    duckdb_destroy_arrow_options(&query->options);
    duckdb_destroy_prepare(&query->statement);
    duckdb_disconnect(&query->connection);
    free(query);
}
