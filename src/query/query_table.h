// A table whose rows come from SQL, for readers and writers that know only tables.
#pragma once

#include "query/engine.h"

// Gives `table` the rows of `select`, which is copied. Columns are matched by name and cast to the
// table's types; one that the query lacks is NULL, and one that the table lacks is an error.
// With `sorts`, rows come in order of `pos` if the query has that.
bool query_table_supply(Table *table, Engine *engine, const char *select, bool sorts,
                        weft_error *error);

// Makes `select`, which sees the engine's own catalog, stand for a table of `catalog`. The new
// table belongs to `holder`, a trace that has no file.
bool rewrite_table(Catalog *catalog, Trace *holder, Engine *engine, const char *name,
                   const char *select, weft_error *error);
