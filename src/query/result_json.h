// A query's rows for a web page (web/shared/rows.ts reads them).
#pragma once

#include "query/result.h"

// Appends {"columns": [{"name", "isNumber"}], "rows": [[...]], "total"}. Each value is a string or
// null, since JavaScript's numbers would round a ts; long text is cut. Rows past `max_rows` are
// counted in "total" if `counts_rest`, and otherwise make it null.
bool result_print_json(Result *result, size_t max_rows, bool counts_rest, Buffer *out,
                       weft_error *error);

// As a JSON string of at most about `max_size` bytes, with an ellipsis where it was cut.
void json_print_shortened(Buffer *out, weft_text text, size_t max_size);
