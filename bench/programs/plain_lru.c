// The misses of one fully associative LRU cache, simulated the usual way: a hash table of the lines
// that it holds, and a list of them by age. It reads the trace through weft, as its rival does.
#include <stdio.h>

#include "base/number.h"
#include "base/text.h"
#include "table/reader.h"
#include "trace/open.h"

extern const Format GEM5_FORMAT;

#define LINE_SIZE 64

typedef struct Line {
    uint64_t number;
    struct Line *newer, *older, *same_bucket;
} Line;

typedef struct Cache {
    Line ring; // its `older` is the newest line and its `newer` the oldest
    Line *lines, **buckets;
    uint64_t capacity, used, misses;
    int bucket_bits;
} Cache;

static Line **find_link(Cache *cache, uint64_t number) {
    Line **link = &cache->buckets[number * 0x9E3779B97F4A7C15 >> (64 - cache->bucket_bits)];
    while (*link && (*link)->number != number)
        link = &(*link)->same_bucket;
    return link;
}

static void leave_ring(Line *line) {
    line->newer->older = line->older;
    line->older->newer = line->newer;
}

static Line *take_line(Cache *cache) {
    if (cache->used < cache->capacity)
        return &cache->lines[cache->used++];
    Line *oldest = cache->ring.newer;
    leave_ring(oldest);
    *find_link(cache, oldest->number) = oldest->same_bucket;
    return oldest;
}

static bool use_lines(void *context, const Batch *batch, weft_error *error) {
    (void)error;
    Cache *cache = context;
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t number = batch->columns[0].values[row].u / LINE_SIZE;
        Line *line = *find_link(cache, number);
        if (line) {
            leave_ring(line);
        } else {
            cache->misses++;
            line = take_line(cache);
            *line = (Line){.number = number};
            *find_link(cache, number) = line;
        }
        line->newer = &cache->ring;
        line->older = cache->ring.older;
        line->older->newer = cache->ring.older = line;
    }
    return true;
}

static bool simulate(const char *path, Cache *cache, weft_error *error) {
    Trace *trace = trace_open(path, &(weft_options){0}, &GEM5_FORMAT, NULL, error);
    if (!trace)
        return false;
    const Table *table = trace_table(trace, "gem5_access");
    bool ok = table ? table_visit(table,
                                  (int[]){find_column(table->columns, table->column_count, "addr")},
                                  1, use_lines, cache, error)
                    : fail(error, WEFT_ERROR_FORMAT, "%s is not a gem5 trace", path);
    weft_trace_close(trace);
    return ok;
}

int main(int argc, char **argv) {
    uint64_t bytes;
    if (argc != 3 || !parse_uint(text_of(argv[2]), &bytes) || bytes < LINE_SIZE) {
        fputs("usage: plain_lru TRACE CACHE_BYTES\n", stderr);
        return 2;
    }
    Cache cache = {.capacity = bytes / LINE_SIZE,
                   .ring = {.newer = &cache.ring, .older = &cache.ring}};
    cache.bucket_bits = 66 - __builtin_clzll(cache.capacity);
    cache.lines = calloc(cache.capacity, sizeof(Line));
    cache.buckets = calloc((size_t)1 << cache.bucket_bits, sizeof(Line *));
    weft_error error;
    bool ok =
        cache.lines && cache.buckets ? simulate(argv[1], &cache, &error) : fail_memory(&error);
    if (ok)
        printf("%" PRIu64 "\n", cache.misses);
    else
        fprintf(stderr, "plain_lru: %s\n", error.message);
    free(cache.lines);
    free(cache.buckets);
    return !ok;
}
