// pprof's profile.proto, which Go, gperftools' converters and most continuous profilers write.
#include <stdio.h>

#include "codec/message.h"
#include "formats/pprof/fields.h"
#include "formats/sampled.h"

// A mapping, location or function. Fields come in any order, so all are listed before any is read.
typedef struct Entry {
    weft_text bytes;
    uint32_t first_frame, frame_count; // of a location, once a sample has named it
} Entry;

typedef struct Pprof {
    SampleLog *log;
    const char *file;
    weft_text whole;
    VEC(weft_text) strings;
    VEC(uint32_t) events;
    Map entries; // by field number and id
    FrameNumbers of_locations, of_sample;
    uint64_t dangling; // references to what the file lacks
    bool failed;
} Pprof;

static bool has_right_type(uint64_t number, WireType type) {
    bool holds_bytes = number <= PPROF_STRING || number == PPROF_PERIOD_TYPE;
    return number && number <= PPROF_LAST_FIELD &&
           (type == (holds_bytes ? WIRE_BYTES : WIRE_VARINT) ||
            (number == PPROF_COMMENT && type == WIRE_BYTES));
}

// It has no signature, but all its messages have only a few, low field numbers.
static bool detect(const Candidate *candidate) {
    Cursor cursor = cursor_of(candidate->head);
    unsigned seen = 0;
    for (WireField field; cursor_field(&cursor, &field); seen |= 1U << field.number) {
        if (!has_right_type(field.number, field.type))
            return false;
        Message inner;
        message_read(&inner, field.bytes);
        if (field.number == PPROF_SAMPLE_TYPE &&
            (inner.has_bytes || (field.bytes.size && !inner.has_number) ||
             inner.has_number & ~(1U << PPROF_TYPE_NAME | 1U << PPROF_TYPE_UNIT)))
            return false;
        if (field.number == PPROF_SAMPLE &&
            (inner.has_bytes | inner.has_number) >> (PPROF_SAMPLE_LABEL + 1))
            return false;
    }
    bool has_content = seen & (1U << PPROF_SAMPLE | 1U << PPROF_LOCATION | 1U << PPROF_STRING);
    return has_content && (seen & 1U << PPROF_SAMPLE_TYPE ||
                           (candidate->head.size == HEAD_SIZE && cursor.end - cursor.at < 4096));
}

static void list_entries(Pprof *pprof) {
    Cursor cursor = cursor_of(pprof->whole);
    const uint8_t *start = cursor.at;
    for (WireField field; cursor_field(&cursor, &field) && has_right_type(field.number, field.type);
         start = cursor.at) {
        if (field.number == PPROF_STRING)
            pprof->failed |= !vec_push(&pprof->strings, field.bytes);
        if (field.number < PPROF_MAPPING || field.number > PPROF_FUNCTION)
            continue;
        Message fields;
        message_read(&fields, field.bytes);
        uint64_t key[] = {field.number, message_uint(&fields, PPROF_ID)};
        Entry *entry = map_put(&pprof->entries, KEY_OF(key), sizeof *entry, NULL);
        pprof->failed |= !entry;
        if (entry)
            entry->bytes = field.bytes;
    }
    size_t size = (size_t)((const char *)start - pprof->whole.data);
    if (size < pprof->whole.size)
        problems_add(&pprof->log->problems, &PROBLEM_TRUNCATED, pprof->file, (int64_t)size, 1,
                     "the profile is cut short or damaged here, and the rest is skipped");
    pprof->whole.size = size;
}

// Reads an entry's fields, which are none if it is absent. Id 0 stands for none.
static Entry *read_entry(Pprof *pprof, uint64_t kind, uint64_t id, Message *fields) {
    uint64_t key[] = {kind, id};
    Entry *entry = map_find(&pprof->entries, KEY_OF(key));
    pprof->dangling += id && !entry;
    if (fields)
        message_read(fields, entry ? entry->bytes : text_of(""));
    return entry;
}

static weft_text string_in(Pprof *pprof, const Message *fields, unsigned number) {
    uint64_t index = message_uint(fields, number);
    pprof->dangling += index && index >= pprof->strings.count;
    return index < pprof->strings.count ? pprof->strings.items[index] : text_of("");
}

static void add_frame(Pprof *pprof, const FrameFacts *facts) {
    pprof->failed |= !vec_push(&pprof->of_locations, stacks_add_frame(&pprof->log->stacks, facts));
}

// It has a line for each inlined function, the innermost first, and then one for their host.
static void add_frames_of(Pprof *pprof, Entry *location) {
    Message fields, mapping, line, function;
    message_read(&fields, location->bytes);
    read_entry(pprof, PPROF_MAPPING, message_uint(&fields, PPROF_LOCATION_MAPPING), &mapping);
    FrameFacts facts = {.library = string_in(pprof, &mapping, PPROF_MAPPING_FILE),
                        .address = message_uint(&fields, PPROF_LOCATION_ADDRESS)};
    if (facts.address >= message_uint(&mapping, PPROF_MAPPING_START) && facts.address)
        facts.address += message_uint(&mapping, PPROF_MAPPING_OFFSET) -
                         message_uint(&mapping, PPROF_MAPPING_START);
    location->first_frame = (uint32_t)pprof->of_locations.count;
    Cursor cursor = cursor_of(location->bytes);
    weft_text bytes;
    bool has_line = next_bytes(&cursor, PPROF_LOCATION_LINE, &bytes);
    if (!has_line)
        add_frame(pprof, &facts);
    while (has_line) {
        message_read(&line, bytes);
        read_entry(pprof, PPROF_FUNCTION, message_uint(&line, PPROF_LINE_FUNCTION), &function);
        facts.name = string_in(pprof, &function, PPROF_FUNCTION_NAME);
        facts.name =
            facts.name.size ? facts.name : string_in(pprof, &function, PPROF_FUNCTION_SYSTEM_NAME);
        facts.file = string_in(pprof, &function, PPROF_FUNCTION_FILE);
        facts.line = (uint32_t)message_uint(&line, PPROF_LINE_NUMBER);
        facts.is_inlined = has_line = next_bytes(&cursor, PPROF_LOCATION_LINE, &bytes);
        add_frame(pprof, &facts);
    }
    location->frame_count = (uint32_t)pprof->of_locations.count - location->first_frame;
}

static uint32_t stack_of(Pprof *pprof, weft_text sample) {
    StackSet *stacks = &pprof->log->stacks;
    FrameNumbers *frames = &pprof->of_sample;
    Repeated ids = repeated_of(sample, PPROF_SAMPLE_LOCATIONS, false);
    frames->count = 0;
    for (uint64_t id; repeated_next(&ids, &id);) {
        Entry *location = read_entry(pprof, PPROF_LOCATION, id, NULL);
        if (!location)
            pprof->failed |= !vec_push(frames, stacks_add_function(stacks, text_of("")));
        else if (!location->frame_count)
            add_frames_of(pprof, location);
        for (uint32_t i = 0; location && i < location->frame_count; i++)
            pprof->failed |=
                !vec_push(frames, pprof->of_locations.items[location->first_frame + i]);
    }
    return stacks_from_leaf(stacks, frames->items, frames->count);
}

// Threads are labels by convention only.
static uint32_t thread_of(Pprof *pprof, weft_text sample) {
    EntityKey key = thread_key(UNKNOWN, UNKNOWN);
    weft_text bytes, name = {0};
    for (Cursor cursor = cursor_of(sample); next_bytes(&cursor, PPROF_SAMPLE_LABEL, &bytes);) {
        Message label;
        message_read(&label, bytes);
        weft_text what = string_in(pprof, &label, PPROF_LABEL_KEY),
                  text = string_in(pprof, &label, PPROF_LABEL_TEXT);
        int64_t number = text.size ? UNKNOWN : (int64_t)message_uint(&label, PPROF_LABEL_NUMBER);
        if (text_is(what, "pid"))
            key.first = number;
        else if (text_is(what, "tid") || text_is(what, "thread id"))
            key.second = number;
        else if (text_is(what, "thread") || text_is(what, "thread name") ||
                 text_is(what, "thread_comm"))
            name = text;
    }
    if (key.second == UNKNOWN)
        return NO_NUMBER;
    Entities *entities = &pprof->log->survey->entities;
    entities_name(entities, entities_add(entities, key), name, 0);
    return samples_thread(pprof->log, key);
}

static void add_samples(Pprof *pprof) {
    weft_text bytes;
    for (Cursor cursor = cursor_of(pprof->whole); next_bytes(&cursor, PPROF_SAMPLE_TYPE, &bytes);) {
        Message type;
        message_read(&type, bytes);
        weft_text name = string_in(pprof, &type, PPROF_TYPE_NAME);
        char unnamed[32]; // a cut file lacks its strings, and its events must still be told apart
        snprintf(unnamed, sizeof unnamed, "value %zu", pprof->events.count + 1);
        pprof->failed |= !vec_push(&pprof->events,
                                   samples_event(pprof->log, name.size ? name : text_of(unnamed)));
    }
    for (Cursor cursor = cursor_of(pprof->whole); next_bytes(&cursor, PPROF_SAMPLE, &bytes);) {
        StackSample sample = plain_sample(0, 0, stack_of(pprof, bytes));
        sample.thread = thread_of(pprof, bytes);
        Repeated values = repeated_of(bytes, PPROF_SAMPLE_VALUES, false);
        size_t at = 0;
        for (uint64_t value; repeated_next(&values, &value); at++) {
            pprof->dangling += at >= pprof->events.count;
            if (!value || at >= pprof->events.count)
                continue;
            sample.event = pprof->events.items[at];
            sample.weight = MAX((int64_t)value, -INT64_MAX);
            samples_add(pprof->log, sample);
        }
    }
    if (pprof->dangling)
        problems_add(&pprof->log->problems, &PROBLEM_CORRUPT, pprof->file, UNKNOWN, pprof->dangling,
                     "the profile refers to strings, functions or types that it lacks");
}

static bool read_samples(Trace *trace, SampleLog *log, weft_error *error) {
    Buffer bytes = {0};
    bool ok = sampled_read_whole(trace, &bytes, &log->problems, error);
    Pprof pprof = {.log = log, .file = sampled_input(trace)->name, .whole = buffer_text(&bytes)};
    if (ok) {
        list_entries(&pprof);
        add_samples(&pprof);
    }
    vec_free(&pprof.strings);
    vec_free(&pprof.events);
    vec_free(&pprof.of_locations);
    vec_free(&pprof.of_sample);
    map_free(&pprof.entries);
    buffer_free(&bytes);
    return ok && (!pprof.failed || fail_memory(error));
}

static bool open_trace(Trace *trace, Candidate *candidate, weft_error *error) {
    return sampled_open(trace, candidate, read_samples, error);
}

const Format PPROF_FORMAT = {.name = "pprof",
                             .family = "pprof",
                             .detect = detect,
                             .open = open_trace,
                             .close = sampled_close,
                             .dump = sampled_dump};
