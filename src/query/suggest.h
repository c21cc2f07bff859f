// Which table or report a mistyped name may have meant.
#pragma once

#include "base/text.h"

// A zeroed `best` has no candidate yet.
typedef struct Suggestion {
    weft_text typed, best;
    size_t distance;
} Suggestion;

// Keeps `name` if it is close to what was typed, and closer than those before.
void suggestion_consider(Suggestion *suggestion, weft_text name);
