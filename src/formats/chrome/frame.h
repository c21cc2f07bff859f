// Splits a document's text into events, top-level keys and stretches of damage.
#pragma once

#include "base/vec.h"
#include "formats/chrome/values.h"

#define EVENTS_KEY "traceEvents"
#define BASE_TIME_KEY "baseTimeNanoseconds"

typedef enum Form { FORM_OBJECT, FORM_ARRAY, FORM_LINES } Form;

typedef enum ItemKind {
    ITEM_EVENT,
    ITEM_KEY,    // a top-level one: its name is FIELD_NAME, and its value FIELD_ARGS
    ITEM_EVENTS, // the key whose array holds the events
    ITEM_BROKEN,
    ITEM_OVERSIZED,
    ITEM_CUT_SHORT,
} ItemKind;

typedef enum Field {
    FIELD_PH,
    FIELD_NAME,
    FIELD_CAT,
    FIELD_TS,
    FIELD_DUR,
    FIELD_PID,
    FIELD_TID,
    FIELD_ID,
    FIELD_ARGS,
    FIELD_ID2, // from here on they have no column in chrome_event
    FIELD_SCOPE,
    FIELD_INSTANT_SCOPE,
    FIELD_BINDING,
    FIELD_BIND_ID,
    FIELD_OTHER,
} Field;

typedef struct Item {
    weft_text text;
    int64_t pos;     // of its first byte in the plain file
    int64_t ts, dur; // in nanoseconds, or UNKNOWN
    uint8_t kind, flaws;
    char phase;       // 0 unless ph is one character
    uint16_t present; // a bit for each field
    struct {
        uint32_t start, size;
    } fields[FIELD_OTHER + 1];
} Item;

typedef VEC(Item) Items;

static inline weft_text item_field(const Item *item, Field field) {
    if (!(item->present >> field & 1))
        return (weft_text){0};
    return (weft_text){item->text.data + item->fields[field].start, item->fields[field].size};
}

// `key` has its quotes.
Field field_of_key(weft_text key);

typedef enum Place { AT_START, AMONG_KEYS, AMONG_EVENTS, AFTER_END } Place;

typedef struct Framer {
    Form form;
    Place place;
    int64_t base_ns; // added to every ts
    int64_t pos;     // of the next text
} Framer;

// Adds the whole items that `text` starts with, and takes them off it. Unless `is_last`, what
// remains must be given again with more after it. False when memory runs out.
bool frame_items(Framer *framer, weft_text *text, bool is_last, Items *items);

// Whether `text` starts with an object that has a phase.
bool starts_with_event(weft_text text);
// The offset of the first such object, or the text's size.
size_t guess_event_start(weft_text text);
// Whether `text` is the document's last keys, from the quote of one of them, and its closing brace.
bool is_end_of_object(weft_text text);
