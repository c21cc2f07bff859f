// A SELECT whose rows come as Arrow arrays, in the types that DuckDB gives them.
#pragma once

#include <weft/arrow.h>

#include "query/engine.h"

typedef struct ArrowQuery ArrowQuery;

// Prepares the query on a connection of its own. It runs when the first array is asked for.
ArrowQuery *arrow_query_open(Engine *engine, const char *sql, weft_error *error);
bool arrow_query_schema(const ArrowQuery *query, struct ArrowSchema *schema, weft_error *error);
// After the last array, `array->release` is NULL. Do not call it again then, or after a failure.
bool arrow_query_next(ArrowQuery *query, struct ArrowArray *array, weft_error *error);
// Stops what arrow_query_next is doing. For any thread.
void arrow_query_interrupt(ArrowQuery *query);
// Before its engine. Accepts NULL.
void arrow_query_close(ArrowQuery *query);
