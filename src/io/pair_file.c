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

static bool sort_pairs(Sorter *sorter, const Pair *pairs, size_t count, weft_error *error) {
    for (size_t i = 0; i < count; i++)
        if (!sorter_add(sorter, (SortKey){pairs[i].key, pairs[i].value, 0}, (weft_text){0}, error))
            return false;
    return true;
}

static bool start_sorting(PairWriter *writer, weft_error *error) {
    Pair block[PAIRS_PER_BLOCK];
    bool ok = (writer->sorter = sorter_open(SORTER_MEMORY / 4, error)) != NULL;
    for (uint64_t first = 0; ok && first < writer->file.count; first += PAIRS_PER_BLOCK)
        ok = pair_file_read(&writer->file, first, PAIRS_PER_BLOCK, block, error) &&
             sort_pairs(writer->sorter, block, PAIRS_PER_BLOCK, error);
    pair_file_close(&writer->file);
    return ok && sort_pairs(writer->sorter, writer->block, writer->count, error);
}

bool pair_writer_add(PairWriter *writer, Pair pair, weft_error *error) {
    Pair last = writer->last;
    bool steps_back = (writer->count || writer->file.count) &&
                      (pair.key < last.key || (pair.key == last.key && pair.value < last.value));
    if (!writer->sorter && steps_back && !start_sorting(writer, error))
        return false;
    if (writer->sorter)
        return sort_pairs(writer->sorter, &pair, 1, error);
    writer->last = writer->block[writer->count++] = pair;
    if (writer->count < PAIRS_PER_BLOCK)
        return true;
    writer->count = 0;
    return write_block(&writer->file, writer->block, PAIRS_PER_BLOCK, error);
}

bool pair_writer_finish(PairWriter *writer, PairFile *file, weft_error *error) {
    if (writer->sorter)
        return pair_file_build(file, writer->sorter, error);
    if (writer->count && !write_block(&writer->file, writer->block, writer->count, error))
        return false;
    *file = writer->file;
    writer->file = (PairFile){0};
    return true;
}

void pair_writer_free(PairWriter *writer) {
    pair_file_close(&writer->file);
    sorter_close(writer->sorter);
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

static __attribute__((noinline)) bool search(const PairFile *file, PairCursor *cursor, int64_t key,
                                             weft_error *error) {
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

// Keys mostly come in order, and then the answer lies right at the cursor.
bool pair_file_find(const PairFile *file, PairCursor *cursor, int64_t key, weft_error *error) {
    const Pair *next = &cursor->pairs[cursor->at];
    cursor->values.count = 0;
    if (!cursor->at || cursor->at + 1 >= cursor->count || next[-1].key >= key || next[1].key <= key)
        return search(file, cursor, key, error);
    if (next->key != key)
        return true;
    cursor->at++;
    return vec_push(&cursor->values, next->value) || fail_memory(error);
}

void pair_cursor_free(PairCursor *cursor) {
    vec_free(&cursor->values);
}
