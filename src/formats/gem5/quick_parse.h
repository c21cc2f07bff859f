// Parsers for records laid out exactly as gem5 writes them. Each gives what gem5_record_parse
// would, or declines. They may read READ_SLACK bytes past the record and check its end once.
#pragma once

#include "formats/gem5/record.h"

#define VARINT_TAG(number) WIRE_TAG(number, WIRE_VARINT)

static ALWAYS_INLINE const uint8_t *quick_varint(const uint8_t *at, const uint8_t *end,
                                                 uint64_t *value) {
    if (*at >= 0x80)
        return varint_read(at, end, value);
    *value = *at;
    return at + 1;
}

// Returns the byte after the access, or NULL.
static ALWAYS_INLINE const uint8_t *quick_access(const uint8_t *at, Record *record) {
    const uint8_t *end = at + 2 + at[1];
    uint64_t addr, size, flags = 0;
    if (at[1] > 24 || at[2] != VARINT_TAG(MEM_ADDR))
        return NULL;
    at = varint_read(at + 3, end, &addr);
    if (*at != VARINT_TAG(MEM_SIZE))
        return NULL;
    at = quick_varint(at + 1, end, &size);
    bool has_flags = at < end && *at == VARINT_TAG(MEM_FLAGS);
    if (has_flags)
        at = quick_varint(at + 1, end, &flags);
    if (at != end || record->accesses.count == record->accesses.capacity)
        return NULL;
    record->accesses.items[record->accesses.count++] =
        (MemAccess){addr, (uint32_t)size, (uint32_t)flags, has_flags};
    return end;
}

static ALWAYS_INLINE bool quick_inst(const uint8_t *at, const uint8_t *end, Record *record) {
    uint32_t present =
        FIELD_BIT(INST_PC) | FIELD_BIT(INST_CPUID) | FIELD_BIT(INST_TICK) | FIELD_BIT(INST_TYPE);
    uint64_t *values = record->values;
    if (*at != VARINT_TAG(INST_PC))
        return false;
    at = varint_read(at + 1, end, &values[INST_PC]);
    if (*at == WIRE_TAG(INST_WORD, WIRE_FIXED32)) {
        values[INST_WORD] = load_le32(at + 1);
        present |= FIELD_BIT(INST_WORD);
        at += 5;
    }
    // cpuid, tick and type take 13 bytes while the first and last are below 128.
    if ((load_le32(at) & 0xFF80FF) !=
            (VARINT_TAG(INST_CPUID) | WIRE_TAG(INST_TICK, WIRE_FIXED64) << 16) ||
        (load_le32(at + 11) & 0x80FF) != VARINT_TAG(INST_TYPE))
        return false;
    values[INST_CPUID] = at[1];
    values[INST_TICK] = load_le64(at + 3);
    values[INST_TYPE] = at[12];
    at += 13;
    if (at < end && *at == VARINT_TAG(INST_FLAGS)) {
        at = varint_read(at + 1, end, &values[INST_FLAGS]);
        values[INST_FLAGS] = (uint32_t)values[INST_FLAGS];
        present |= FIELD_BIT(INST_FLAGS);
    }
    while (at < end && *at == WIRE_TAG(INST_ACCESS, WIRE_BYTES))
        if (!(at = quick_access(at, record)))
            return false;
    if (at < end && *at == WIRE_TAG(INST_BYTES, WIRE_BYTES)) {
        record->inst_bytes = (weft_text){(const char *)at + 2, at[1]};
        record->present = present | FIELD_BIT(INST_BYTES);
        return at[1] == end - at - 2;
    }
    record->present = present;
    return at == end;
}

static ALWAYS_INLINE void quick_number(Cursor *cursor, int number, Record *record) {
    if (cursor->at < cursor->end && *cursor->at == VARINT_TAG(number)) {
        cursor->at = quick_varint(cursor->at + 1, cursor->end, &record->values[number]);
        record->present |= FIELD_BIT(number);
    }
}

static ALWAYS_INLINE void quick_seq_nums(Cursor *cursor, int number, SeqNums *list) {
    while (cursor->at < cursor->end && *cursor->at == VARINT_TAG(number) &&
           list->count < list->capacity)
        cursor->at = varint_read(cursor->at + 1, cursor->end, &list->items[list->count++]);
}

static ALWAYS_INLINE bool quick_packet(Cursor body, Record *record) {
    const uint32_t required = FIELD_BIT(PACKET_SIZE + 1) - FIELD_BIT(PACKET_TICK);
    const uint64_t *values = record->values;
#pragma GCC unroll 8
    for (int number = PACKET_TICK; number <= PACKET_PC; number++)
        quick_number(&body, number, record);
    return body.at == body.end && (record->present & required) == required &&
           (values[PACKET_CMD] | values[PACKET_SIZE] | values[PACKET_FLAGS]) <= UINT32_MAX;
}

static ALWAYS_INLINE bool quick_dep(Cursor body, Record *record) {
    const uint32_t required =
        FIELD_BIT(DEP_SEQ_NUM) | FIELD_BIT(DEP_TYPE) | FIELD_BIT(DEP_COMP_DELAY);
    const uint64_t *values = record->values;
#pragma GCC unroll 16
    for (int number = DEP_SEQ_NUM; number <= DEP_ASID; number++) {
        if (number == DEP_ROB || number == DEP_REG)
            quick_seq_nums(&body, number,
                           number == DEP_ROB ? &record->rob_deps : &record->reg_deps);
        else
            quick_number(&body, number, record);
    }
    return body.at == body.end && (record->present & required) == required &&
           values[DEP_TYPE] <= INT32_MAX &&
           (values[DEP_SIZE] | values[DEP_FLAGS] | values[DEP_WEIGHT] | values[DEP_ASID]) <=
               UINT32_MAX;
}

// `body` is shorter than 128 bytes.
static ALWAYS_INLINE bool quick_parse(Gem5Kind kind, Cursor body, Record *record) {
    record_clear(record);
    if (kind == GEM5_INST)
        return quick_inst(body.at, body.end, record);
    return kind == GEM5_PACKET ? quick_packet(body, record) : quick_dep(body, record);
}
