// Pairs of integers, looked up by the first, for facts about more slices than memory can hold.
// Memory holds one key for each block of the file.
#pragma once

#include "base/vec.h"
#include "io/sorter.h"

#define PAIRS_PER_BLOCK 512

typedef struct Pair {
    int64_t key, value;
} Pair;

// A zeroed PairFile is empty.
typedef struct PairFile {
    int fd;
    uint64_t count;
    VEC(int64_t) last_keys;
} PairFile;

// Drains a sorter whose keys are (key, value, anything).
bool pair_file_build(PairFile *file, Sorter *pairs, weft_error *error);
void pair_file_close(PairFile *file);
bool pair_file_read(const PairFile *file, uint64_t first, size_t count, Pair *pairs,
                    weft_error *error);

// Builds a file from pairs in any order. If they come in order, no sort is needed.
// Start it zeroed.
typedef struct PairWriter {
    PairFile file;
    Pair block[PAIRS_PER_BLOCK], last;
    size_t count;
    Sorter *sorter; // takes over at the first pair out of order
} PairWriter;

bool pair_writer_add(PairWriter *writer, Pair pair, weft_error *error);
bool pair_writer_finish(PairWriter *writer, PairFile *file, weft_error *error);
void pair_writer_free(PairWriter *writer);

// One thread's place in a file. Start it zeroed. Nearby keys cost no read.
typedef struct PairCursor {
    size_t block, count;
    size_t at;
    Pair pairs[PAIRS_PER_BLOCK];
    VEC(int64_t) values; // what the last look-up found
} PairCursor;

bool pair_file_find(const PairFile *file, PairCursor *cursor, int64_t key, weft_error *error);
void pair_cursor_free(PairCursor *cursor);
