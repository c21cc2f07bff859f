// All that libweft can do to one input, for the fuzzers and for replaying what they found.
#pragma once

#include "base/common.h"

// Marks the start of each file, followed by its name and a newline, in an input that is a folder.
#define FILE_MARK "\n--weft-file "

// Reads the input as `format`, or as whatever is detected if that is NULL. Returns whether it
// opened.
bool exercise(weft_text input, const char *format);
