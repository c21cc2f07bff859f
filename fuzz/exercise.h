// All that libweft can do to one input, for the fuzzers and for replaying what they found.
#pragma once

#include "base/arena.h"

// Marks the start of each file, followed by its path and a newline, in an input that is a folder.
// If one is called "input", that is opened instead of the folder. One called ".settings" holds a
// KEY=VALUE on each line, where gem5.elf always means the one called "program".
#define FILE_MARK "\n--weft-file "

// Takes the next file off such an input.
bool take_file(weft_text *rest, weft_text *name, weft_text *content);

typedef enum Effort {
    EFFORT_SAMPLED, // a few tables and one output, chosen by the input's hash
    EFFORT_FULL,
} Effort;

// Reads the input as the format that `target` names, or else as whatever is detected. Aborts if a
// rule of the tables is broken. Returns whether it opened.
bool exercise(weft_text input, const char *target, Effort effort);

bool is_json(weft_text text);

_Noreturn void abort_because_not(const char *what);

#define require(holds, what) ((holds) ? (void)0 : abort_because_not(what))
