// Batches as Arrow arrays. An array is a copy, which owns its buffers.
#pragma once

#include <weft/arrow.h>

#include "table/batch.h"

// The struct of `count` columns; `picked` indexes `defs`. False when memory runs out.
bool arrow_describe(const ColumnDef *defs, const int *picked, size_t count,
                    struct ArrowSchema *schema);

// Dataframe libraries pay for each array, so a full one is far longer than a batch.
#define ARROW_ARRAY_ROWS 131072
#define ARROW_ARRAY_BYTES (16 * MIB)

typedef struct ArrowColumn ArrowColumn;

// Joins batches into arrays.
typedef struct ArrowBuilder {
    ArrowColumn *columns;
    size_t column_count;
    size_t rows, bytes; // added since the last array
    bool has_room;
} ArrowBuilder;

static inline bool arrow_builder_is_full(const ArrowBuilder *builder) {
    return builder->rows + BATCH_ROWS > ARROW_ARRAY_ROWS || builder->bytes >= ARROW_ARRAY_BYTES;
}

// These three return false when memory runs out. Free the builder even then.
bool arrow_builder_init(ArrowBuilder *builder, const ColumnDef *defs, const int *picked,
                        size_t count);
// The batch has the builder's columns, though one that is always NULL may have any type.
bool arrow_builder_add(ArrowBuilder *builder, const Batch *batch);
// Moves the rows added so far into `array`.
bool arrow_builder_finish(ArrowBuilder *builder, struct ArrowArray *array);
// Accepts a zeroed one.
void arrow_builder_free(ArrowBuilder *builder);
