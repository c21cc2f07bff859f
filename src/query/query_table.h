// A table whose rows come from SQL, for readers and writers that know only tables.
#pragma once

#include "query/engine.h"

// All of it lives as long as the table.
typedef struct QuerySource {
    Engine *engine;
    const char *select;
    bool *given; // by the table's column: whether the query has one of that name, or it is NULL
    bool sorts;  // by `pos`
} QuerySource;

// Gives the table the query's rows, cast to the table's types.
void query_table_supply(Table *table, QuerySource *source);

// Makes `select`, which sees the engine's own catalog, stand for a table of `catalog`. The new
// table belongs to `holder`, a trace that has no file. A column that the query lacks is NULL,
// and one that the table lacks is an error.
bool rewrite_table(Catalog *catalog, Trace *holder, Engine *engine, const char *name,
                   const char *select, weft_error *error);
