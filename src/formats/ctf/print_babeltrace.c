#include <math.h>

#include "base/number.h"
#include "formats/ctf/print.h"

static void print_field(Buffer *out, CtfRecord *record, CtfCursor *cursor, const CtfField *field);

// For each byte: 0 if it stands for itself, or the letter after its backslash.
static const char ESCAPES[256] = "xxxxxxxabtnvfrxxxxxxxxxxxxxexxxx"
                                 "\0\0\"\0\0\0\0'\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0?"
                                 "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\\\0\0\0"
                                 "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0x";

static void print_string(Buffer *out, weft_text text) {
    char *to = buffer_reserve(out, 4 * text.size + 2);
    if (!to)
        return;
    *to++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        char letter = ESCAPES[byte];
        if (LIKELY(!letter)) {
            *to++ = (char)byte;
            continue;
        }
        *to++ = '\\';
        *to++ = letter;
        if (letter == 'x') {
            *to++ = (char)('0' + byte / 16);
            *to++ = "0123456789abcdef"[byte % 16];
        }
    }
    *to++ = '"';
    out->size = (size_t)(to - out->data);
}

static ALWAYS_INLINE void print_decimal(Buffer *out, const CtfField *field, uint64_t value) {
    if (field->kind == CTF_SINT && (int64_t)value < 0)
        print_int(out, (int64_t)value);
    else
        print_uint(out, value);
}

static void print_integer(Buffer *out, const CtfField *field, uint64_t value) {
    unsigned size = field->size ? field->size : 64;
    if (field->base == 16) {
        buffer_add_string(out, "0x");
        print_hex(out, value & ctf_mask((size + 3) / 4 * 4), 1, true);
    } else if (field->base == 8) {
        buffer_printf(out, "0%" PRIo64, value & ctf_mask((size + 2) / 3 * 3));
    } else if (field->base == 2) {
        buffer_add_string(out, "0b");
        while (size--)
            buffer_add_char(out, (char)('0' + (value >> size & 1)));
    } else {
        print_decimal(out, field, value);
    }
}

// As %g. Scaling by an exact power of ten rounds the same way as printf unless it lands near a
// half.
static void print_float(Buffer *out, double value) {
    static const uint64_t powers[] = {1,      10,      100,      1000,      10000,
                                      100000, 1000000, 10000000, 100000000, 1000000000};
    double size = fabs(value);
    unsigned decimals = 0;
    while (decimals < COUNT_OF(powers) - 1 && size * (double)powers[decimals] < 1e5)
        decimals++;
    double scaled = size * (double)powers[decimals];
    bool is_plain = scaled >= 1e5 && scaled < 999999;
    double fraction = is_plain ? scaled - (double)(uint32_t)scaled : 0.5;
    if (fabs(fraction - 0.5) < 1e-6) {
        print_significant(out, value, 6);
        return;
    }
    uint64_t digits = (uint32_t)scaled + (fraction > 0.5);
    for (; decimals && digits % 10 == 0; decimals--)
        digits /= 10;
    if (value < 0)
        buffer_add_char(out, '-');
    print_uint(out, digits / powers[decimals]);
    if (decimals) {
        buffer_add_char(out, '.');
        print_padded(out, digits % powers[decimals], decimals);
    }
}

static bool has_label(const CtfField *field, const CtfMapping *mapping, uint64_t value) {
    if (field->kind != CTF_BITS)
        return ctf_maps(mapping, value);
    return mapping->low < 64 &&
           (value & ctf_mask((unsigned)MIN(mapping->high, 63) + 1)) >> mapping->low;
}

// Returns how many there are; without `out` it only counts.
static size_t print_labels(Buffer *out, const CtfField *field, uint64_t value) {
    size_t count = 0, last = SIZE_MAX;
    for (size_t i = 0; i < field->mapping_count; i++) {
        const CtfMapping *mapping = &field->mappings[i];
        if (mapping->index == last || !has_label(field, mapping, value))
            continue;
        last = mapping->index;
        if (out && count)
            buffer_add_string(out, ", ");
        if (out)
            print_string(out, text_of(mapping->label));
        count++;
    }
    return count;
}

static void print_braced_labels(Buffer *out, const CtfField *field, uint64_t value) {
    buffer_add_string(out, "{ ");
    print_labels(out, field, value);
    buffer_add_string(out, " }");
}

// Babeltrace 2.1, the first to read CTF 2, puts braces around several labels.
static void print_enum(Buffer *out, const CtfRecord *record, const CtfField *field,
                       uint64_t value) {
    buffer_add_string(out, "( ");
    if (record->class->stream->trace->version == 2 && print_labels(NULL, field, value) > 1)
        print_braced_labels(out, field, value);
    else if (!print_labels(out, field, value))
        buffer_add_string(out, "<unknown>");
    buffer_add_string(out, " : container = ");
    print_integer(out, field, value);
    buffer_add_string(out, " )");
}

static void print_bits(Buffer *out, const CtfField *field, uint64_t value) {
    buffer_add_string(out, "0x");
    print_hex(out, value, 1, true);
    if (print_labels(NULL, field, value)) {
        buffer_add_char(out, ' ');
        print_braced_labels(out, field, value);
    }
}

static void print_blob(Buffer *out, CtfValue value) {
    buffer_add_string(out, "{ ");
    for (size_t i = 0; i < value.bits; i++) {
        print_hex(out, (uint8_t)value.data[i], 2, false);
        buffer_add_char(out, ' ');
    }
    buffer_add_char(out, '}');
}

static void print_scalar(Buffer *out, CtfRecord *record, const CtfField *field, CtfValue value) {
    if (ctf_is_integer(field) && !field->mapping_count)
        print_integer(out, field, value.bits);
    else if (ctf_is_text(field))
        print_string(out, ctf_value_text(record, field, value));
    else if (ctf_is_integer(field))
        print_enum(out, record, field, value.bits);
    else if (field->kind == CTF_FLOAT)
        print_float(out, ctf_float(field, value.bits));
    else if (field->kind == CTF_BOOL)
        buffer_add_string(out, value.bits ? "true" : "false");
    else if (field->kind == CTF_BITS)
        print_bits(out, field, value.bits);
    else
        print_blob(out, value);
}

static ALWAYS_INLINE void print_name(Buffer *out, const CtfField *member, bool is_first) {
    weft_text name = member->name->shown;
    char *to = buffer_reserve(out, name.size + CTF_NAME_SLACK + 8);
    if (!to)
        return;
    *to = ',';
    to += !is_first;
    *to++ = ' ';
    if (LIKELY(name.size <= CTF_NAME_SLACK)) // a copy of fixed size needs no call
        memcpy(to, name.data, CTF_NAME_SLACK);
    else
        memcpy(to, name.data, name.size);
    out->size = (size_t)((char *)mempcpy(to + name.size, " = ", 3) - out->data);
}

// Babeltrace shows an optional that holds an empty one as empty itself.
static bool is_empty_optional(CtfCursor *cursor, const CtfField *field) {
    return field->kind == CTF_OPTIONAL && field->parent->kind == CTF_OPTIONAL &&
           !ctf_read_choice(cursor, field);
}

static void print_field(Buffer *out, CtfRecord *record, CtfCursor *cursor, const CtfField *field) {
    if (field->kind < CTF_STRUCT) {
        print_scalar(out, record, field, ctf_read_value(cursor, field));
    } else if (field->kind == CTF_STRUCT) {
        ctf_align(cursor, field);
        buffer_add_char(out, '{');
        for (size_t i = 0; i < field->member_count; i++) {
            print_name(out, &field->members[i], i == 0);
            print_field(out, record, cursor, &field->members[i]);
        }
        buffer_add_string(out, " }");
    } else if (field->kind == CTF_ARRAY) {
        buffer_add_char(out, '[');
        for (uint64_t i = 0, count = ctf_read_length(cursor, field); i < count; i++) {
            if (i)
                buffer_add_char(out, ',');
            buffer_add_string(out, " [");
            print_uint(out, i);
            buffer_add_string(out, "] = ");
            print_field(out, record, cursor, field->members);
        }
        buffer_add_string(out, " ]");
    } else if ((field = ctf_read_choice(cursor, field)) && !is_empty_optional(cursor, field)) {
        buffer_add_string(out, "{ ");
        print_field(out, record, cursor, field);
        buffer_add_string(out, " }");
    } else {
        buffer_add_string(out, "<none>");
    }
}

static void print_scope(Buffer *out, CtfRecord *record, const CtfField *scope, size_t first) {
    buffer_add_char(out, '{');
    for (size_t i = 0, shown = 0; i < scope->member_count; i++) {
        const CtfField *member = &scope->members[i];
        if (member->is_hidden)
            continue;
        print_name(out, member, shown++ == 0);
        if (ctf_is_integer(member) && member->base == 10 && !member->mapping_count) {
            print_decimal(out, member, record->values[first + i].bits);
        } else if (member->kind < CTF_STRUCT) {
            print_scalar(out, record, member, record->values[first + i]);
        } else {
            CtfCursor cursor = ctf_cursor_at(record, first + i);
            print_field(out, record, &cursor, member);
        }
    }
    buffer_add_string(out, " }");
}

static __int128_t through_double(__int128_t cycles, uint64_t frequency) {
    return (__int128_t)(1e9 * (double)cycles / (double)frequency);
}

int64_t ctf_babeltrace_time(const CtfClock *clock, uint64_t cycles) {
    int64_t exact = ctf_time(clock, cycles);
    if (exact == UNKNOWN || clock->frequency == NS_PER_SECOND)
        return exact;
    __int128_t frequency = clock->frequency;
    __int128_t part = (clock->cycles % frequency + frequency) % frequency;
    __int128_t seconds = clock->seconds + (clock->cycles - part) / frequency;
    return (int64_t)(seconds * NS_PER_SECOND + through_double(part, clock->frequency) +
                     through_double(cycles, clock->frequency));
}

static void print_time(Buffer *out, int64_t ts) {
    uint64_t size = ts < 0 ? -(uint64_t)ts : (uint64_t)ts;
    buffer_add_char(out, '[');
    if (ts < 0)
        buffer_add_char(out, '-');
    print_uint(out, size / NS_PER_SECOND);
    buffer_add_char(out, '.');
    print_padded(out, size % NS_PER_SECOND, 9);
    buffer_add_string(out, "] ");
}

void ctf_print_babeltrace(Buffer *out, CtfRecord *record, uint64_t cycles) {
    const CtfEventClass *class = record->class;
    const CtfStreamClass *stream = class->stream;
    int64_t ts = ctf_babeltrace_time(stream->clock, cycles);
    if (ts != UNKNOWN)
        print_time(out, ts);
    buffer_add_text(out, stream->trace->origin);
    buffer_add_text(out, class->name->shown);
    buffer_add_string(out, ": ");
    const CtfField *scopes[] = {stream->packet_context, stream->context, class->context,
                                class->payload};
    for (size_t i = 0, first = 0, shown = 0; i < COUNT_OF(scopes);
         first += scopes[i++]->member_count) {
        if (scopes[i]->is_hidden)
            continue;
        if (shown++)
            buffer_add_string(out, ", ");
        print_scope(out, record, scopes[i], first);
    }
    buffer_add_char(out, '\n');
}
