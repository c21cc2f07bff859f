// The tables of several inputs under one set of names: what SQL and the writers read.
#pragma once

#include "table/reader.h"

typedef struct Member {
    const Table *table;
    int *column_of; // for each of the union's columns, this table's, or -1
} Member;

// The same-named tables of all inputs, one after another.
typedef struct Union {
    const char *name;
    ColumnDef *columns; // a column has `names` only if every member's has
    size_t column_count;
    Member *members;
    size_t member_count;
    bool rewritten;
} Union;

typedef struct Catalog {
    Traces traces; // borrowed
    Map unions;
    Arena arena;
} Catalog;

// Sets `found` to NULL if no input has such a table. For one thread at a time.
bool catalog_find(Catalog *catalog, const char *name, const Union **found, weft_error *error);
// Makes `table`, which has the union's columns, stand for all its members.
bool catalog_rewrite(Catalog *catalog, const Table *table, weft_error *error);
// The name of every table, sorted. They live as long as the catalog.
bool catalog_table_names(Catalog *catalog, Names *names, weft_error *error);
// Borrows the other's traces, but not its rewrites. False when memory runs out.
bool catalog_add_traces(Catalog *catalog, const Catalog *other);
void catalog_free(Catalog *catalog);

// Visits the named columns, which end with NULL, of a table that need not exist.
bool catalog_visit(Catalog *catalog, const char *table, const char *const *columns,
                   BatchVisitor *visit, void *context, weft_error *error);
