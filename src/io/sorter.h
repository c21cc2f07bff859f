// A stable sort of keyed records in bounded memory: sorted runs spill to a scratch file and merge.
#pragma once

#include "base/error.h"

#define SORTER_MEMORY (32 * MIB)

typedef struct SortKey {
    int64_t first, second, third;
} SortKey;

typedef struct SortRecord {
    SortKey key;
    weft_text payload; // valid until the next record is taken
} SortRecord;

typedef struct Sorter Sorter;

Sorter *sorter_open(size_t memory, weft_error *error);
bool sorter_add(Sorter *sorter, SortKey key, weft_text payload, weft_error *error);
// The first call ends the adding. Sets `record` to NULL after the last one.
bool sorter_next(Sorter *sorter, const SortRecord **record, weft_error *error);
// Accepts NULL.
void sorter_close(Sorter *sorter);
