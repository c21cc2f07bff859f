// A query's rows, streamed as batches. What weft has no type for comes as text, or as JSON if it
// is nested or a number that needs more than 64 bits.
#pragma once

#include "base/error.h"
#include "table/batch.h"

typedef struct Result Result;

const ColumnDef *result_columns(const Result *result, size_t *count);
bool result_column_is_number(const Result *result, size_t index);

// Sets `batch`, which is never empty, or NULL after the last. It is valid until the next call.
bool result_next(Result *result, const Batch **batch, weft_error *error);
// The same into an empty batch whose columns have the result's types. No rows means the end.
bool result_fill(Result *result, Batch *batch, weft_error *error);
// Accepts NULL.
void result_close(Result *result);
