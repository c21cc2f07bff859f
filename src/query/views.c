// Binding hundreds of views would cost more than most queries, so each is made when first named.
#include "query/views.h"

#include <ctype.h>
#include <stdio.h>

#include "query/duck.h"
#include "query/suggest.h"

typedef struct TriedView {
    char fault[400]; // empty if it exists
} TriedView;

// Words of statements that list tables rather than name them.
static const char *const LISTING_WORDS[] = {"tables",         "information_schema", "duckdb_views",
                                            "duckdb_columns", "sqlite_master",      "show_tables"};

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

static bool mentions(const char *sql, weft_text word, bool in_comments) {
    for (const char *at = sql; *at;) {
        size_t size = 0;
        while (is_word_character(at[size]))
            size++;
        if (size == word.size && strncasecmp(at, word.data, size) == 0)
            return true;
        at += !in_comments && at[0] == '-' && at[1] == '-' ? strcspn(at, "\n") : MAX(size, 1);
    }
    return false;
}

static bool create_view(Engine *engine, Buffer *sql, TriedView *tried) {
    duckdb_connection connection;
    duckdb_result result;
    if (sql->failed || duckdb_connect(engine->database, &connection) == DuckDBError)
        return false;
    if (duckdb_query(connection, buffer_string(sql), &result) == DuckDBError)
        snprintf(tried->fault, sizeof tried->fault, "%s", duckdb_result_error(&result));
    duckdb_destroy_result(&result);
    duckdb_disconnect(&connection);
    return true;
}

// With a NULL `sql`, creates them all.
static bool create_mentioned(Engine *engine, const char *sql, bool is_users) {
    bool ok = true;
    for (const EmbeddedFile *file = BUILT_IN_SQL; ok && file->name; file++) {
        weft_text name = view_name(file);
        bool added;
        if (sql && !mentions(sql, name, is_users))
            continue;
        TriedView *tried = map_put(&engine->views, name, sizeof *tried, &added);
        ok = tried != NULL;
        if (!ok || !added)
            continue;
        Buffer statement = {0};
        buffer_printf(&statement, "CREATE VIEW IF NOT EXISTS %.*s AS\n%s", (int)name.size,
                      name.data, file->text);
        ok = create_mentioned(engine, file->text, false) && create_view(engine, &statement, tried);
        buffer_free(&statement);
    }
    return ok;
}

static bool create_every_view(Engine *engine, weft_error *error) {
    Names names;
    pthread_mutex_lock(&engine->catalog_lock);
    bool ok = catalog_table_names(engine->catalog, &names, error);
    pthread_mutex_unlock(&engine->catalog_lock);
    Buffer sql = {0};
    for (size_t i = 0; ok && i < names.count; i++) {
        sql.size = 0;
        buffer_add_string(&sql, "CREATE VIEW IF NOT EXISTS ");
        add_sql_identifier(&sql, names.items[i]);
        buffer_add_string(&sql, " AS FROM weft_table(");
        add_sql_string(&sql, names.items[i]);
        buffer_add_char(&sql, ')');
        ok = create_view(engine, &sql, &(TriedView){0}) || fail_memory(error);
    }
    buffer_free(&sql);
    engine->has_every_view = true;
    return ok && (create_mentioned(engine, NULL, false) || fail_memory(error));
}

bool views_prepare(Engine *engine, const char *sql, weft_error *error) {
    bool lists = false;
    for (size_t i = 0; i < COUNT_OF(LISTING_WORDS); i++)
        lists |= mentions(sql, text_of(LISTING_WORDS[i]), false);
    pthread_mutex_lock(&engine->views_lock);
    bool ok = engine->has_every_view ||
              (lists ? create_every_view(engine, error)
                     : create_mentioned(engine, sql, true) || fail_memory(error));
    pthread_mutex_unlock(&engine->views_lock);
    return ok;
}

static bool names_missing_table(const char *message, weft_text *name) {
    static const char opening[] = "Catalog Error: Table with name ";
    weft_text rest = text_of(message);
    if (!text_starts_with(rest, opening))
        return false;
    rest = text_after(rest, strlen(opening));
    *name = text_split(&rest, ' ');
    return true;
}

// The view that a message says is missing, if it is a built-in one that could not be made.
static const TriedView *missing_view(const Engine *engine, const char *message, weft_text *name) {
    const TriedView *tried =
        names_missing_table(message, name) ? map_find(&engine->views, *name) : NULL;
    return tried && tried->fault[0] ? tried : NULL;
}

// DuckDB does not know the tables that have not been named yet, so it suggests its own catalog's.
static void suggest_table(Engine *engine, const char *message, weft_error *error) {
    static const char opening[] = "\nDid you mean \"";
    const char *hint = strstr(message, opening);
    Suggestion suggestion = {0};
    if (!hint || !names_missing_table(message, &suggestion.typed))
        return;
    Names names;
    pthread_mutex_lock(&engine->catalog_lock);
    bool has_names = catalog_table_names(engine->catalog, &names, &(weft_error){0});
    pthread_mutex_unlock(&engine->catalog_lock);
    for (size_t i = 0; has_names && i < names.count; i++)
        suggestion_consider(&suggestion, text_of(names.items[i]));
    for (const EmbeddedFile *file = BUILT_IN_SQL; file->name; file++)
        suggestion_consider(&suggestion, view_name(file));
    weft_text offered = text_of(hint + strlen(opening));
    suggestion_consider(&suggestion, text_split(&offered, '"'));

    int before = (int)(hint - message);
    const char *after = strchrnul(hint + 1, '\n');
    if (suggestion.best.data)
        error_set(error, WEFT_ERROR_QUERY, "%.*s%s%.*s\"?%s", before, message, opening,
                  (int)suggestion.best.size, suggestion.best.data, after);
    else
        error_set(error, WEFT_ERROR_QUERY, "%.*s\nSHOW TABLES lists those of this trace.%s", before,
                  message, after);
}

void views_explain(Engine *engine, weft_error *error) {
    weft_error first = *error;
    weft_text name, inner;
    pthread_mutex_lock(&engine->views_lock);
    const TriedView *tried = missing_view(engine, first.message, &name), *deeper = tried;
    for (int depth = 0; deeper && depth < MAX_NESTING; depth++) {
        tried = deeper;
        deeper = missing_view(engine, tried->fault, &inner);
    }
    if (tried)
        error_set(error, WEFT_ERROR_QUERY, "%.*s does not apply to this trace: %.*s",
                  (int)name.size, name.data, (int)strcspn(tried->fault, "\n"), tried->fault);
    else
        suggest_table(engine, first.message, error);
    pthread_mutex_unlock(&engine->views_lock);
}
