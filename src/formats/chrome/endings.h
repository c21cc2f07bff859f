// Pairs the events that begin a slice with those that end it. They may come in any order.
#pragma once

#include "base/buffer.h"
#include "base/problems.h"
#include "io/pair_file.h"

typedef struct Edge {
    int64_t stack, ts, pos;
    int64_t wider_stack; // where it tries again if it has no partner in `stack`; or 0
    int64_t name;        // a hash; 0 on an end that closes the innermost slice whatever its name
    bool is_end;
    weft_text args; // of an end, as JSON
} Edge;

// A zeroed one is empty.
typedef struct Endings {
    Sorter *edges;
    PairFile durations; // by the position of either event
    PairFile args_at;   // by the begin's position: where `args_fd` holds its end's args
    int args_fd;
    uint64_t args_size;
    Buffer unwritten;
} Endings;

bool endings_add(Endings *endings, const Edge *edge, weft_error *error);
bool endings_pair(Endings *endings, ProblemLog *log, const char *file, weft_error *error);
void endings_free(Endings *endings);

// UNKNOWN for an event that has no partner.
bool endings_duration(const Endings *endings, PairCursor *cursor, int64_t pos, int64_t *dur,
                      weft_error *error);
// Replaces `args` with those of the begin's end, ready for the lexer; it may have none.
bool endings_args(const Endings *endings, PairCursor *cursor, int64_t pos, Buffer *args,
                  weft_error *error);
