// What was worked out for the texts of one batch, found by their addresses. A copy of a table gives
// equal texts one address, so this spares most of the hashing. Zero it for each batch.
#pragma once

#include "base/common.h"

typedef struct TextNote {
    weft_text text;
    void *found; // the caller's; NULL until it is set
} TextNote;

typedef struct TextMemo {
    TextNote notes[1024];
} TextMemo;

static inline TextNote *text_note(TextMemo *memo, weft_text text) {
    TextNote *note = &memo->notes[(uintptr_t)text.data * UINT64_C(0x9E3779B97F4A7C15) >> 54];
    if (note->text.data != text.data || note->text.size != text.size)
        *note = (TextNote){text, NULL};
    return note;
}
