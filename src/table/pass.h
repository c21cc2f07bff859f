// Scans that run on the trace's threads and take their parts in no order.
#pragma once

#include "table/scan.h"

// For a scan that yields no rows: its workers gather something and add it up as they leave.
// `result` becomes the table's `data`.
bool run_pass(Trace *trace, const ScanOps *ops, void *result, weft_error *error);

// Runs on the thread that filled the batch, one call at a time. A part's batches come in order.
typedef bool PartVisitor(void *context, uint64_t part, const Batch *batch, weft_error *error);

// Unlike a Reader, it keeps all threads busy however long the parts are.
bool table_visit_parts(const Table *table, const int *picked, size_t picked_count,
                       PartVisitor *visit, void *context, weft_error *error);
