#include "io/pair_file.h"

#include <unistd.h>

#include "io/file.h"

static bool write_block(PairFile *file, const Pair *pairs, size_t count, weft_error *error) {
    if (!file->count && !scratch_open(&file->fd, error))
        return false;
    file->count += count;
    if (!vec_push(&file->last_keys, pairs[count - 1].key))
        return fail_memory(error);
    return scratch_write(file->fd, pairs, count * sizeof *pairs, error);
}

bool pair_file_build(PairFile *file, Sorter *pairs, weft_error *error) {
    Pair block[PAIRS_PER_BLOCK];
    size_t count = 0;
    for (const SortRecord *record; sorter_next(pairs, &record, error);) {
        if (record)
            block[count++] = (Pair){record->key.first, record->key.second};
        if (count == PAIRS_PER_BLOCK || (count && !record)) {
            if (!write_block(file, block, count, error))
                break;
            count = 0;
        }
        if (!record)
            return true;
    }
    pair_file_close(file);
    return false;
}

void pair_file_close(PairFile *file) {
    if (file->count)
        close(file->fd);
    vec_free(&file->last_keys);
    file->count = 0;
}

bool pair_file_read(const PairFile *file, uint64_t first, size_t count, Pair *pairs,
                    weft_error *error) {
    return scratch_read_at(file->fd, first * sizeof *pairs, pairs, count * sizeof *pairs, error);
}

// The first block that could hold the key.
static size_t find_block(const PairFile *file, size_t likely, int64_t key) {
    const int64_t *last = file->last_keys.items;
    size_t low = 0, high = file->last_keys.count;
    if (likely < high && last[likely] >= key && (!likely || last[likely - 1] < key))
        return likely;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (last[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool load_block(const PairFile *file, PairCursor *cursor, size_t block, weft_error *error) {
    if (cursor->count && cursor->block == block)
        return true;
    uint64_t first = (uint64_t)block * PAIRS_PER_BLOCK;
    cursor->block = block;
    cursor->count = MIN(PAIRS_PER_BLOCK, file->count - first);
    cursor->at = 0;
    return pair_file_read(file, first, cursor->count, cursor->pairs, error);
}

bool pair_file_find(const PairFile *file, PairCursor *cursor, int64_t key, weft_error *error) {
    cursor->values.count = 0;
    for (size_t block = find_block(file, cursor->block, key); block < file->last_keys.count;
         block++) {
        if (!load_block(file, cursor, block, error))
            return false;
        while (cursor->at > 0 && cursor->pairs[cursor->at - 1].key >= key)
            cursor->at--;
        for (; cursor->at < cursor->count; cursor->at++) {
            const Pair *pair = &cursor->pairs[cursor->at];
            if (pair->key > key)
                return true;
            if (pair->key == key && !vec_push(&cursor->values, pair->value))
                return fail_memory(error);
        }
    }
    return true;
}

void pair_cursor_free(PairCursor *cursor) {
    vec_free(&cursor->values);
}
