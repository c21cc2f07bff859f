// libdw's own look-ups walk a unit's entries again for each address, and need a table of ranges
// that clang does not write. So both are indexed here, once.
#include "codec/source_map.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define NONE UINT32_MAX

typedef struct InlinedCall {
    Dwarf_Die entry;
    uint32_t caller; // another call's index, or NONE
} InlinedCall;

typedef struct SourceUnit {
    Dwarf_Die entry;
    bool is_read;
    VEC(InlinedCall) calls;
    CodeRanges ranges;
} SourceUnit;

// The linker gives code that it discards the address 0.
static bool add_ranges(CodeRanges *ranges, Dwarf_Die *entry, size_t owner) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        if (start && start < end && !vec_push(ranges, (CodeRange){start, end, (uint32_t)owner, 0}))
            return false;
    return true;
}

// The outer of two ranges comes first.
static int compare_ranges(const void *left, const void *right) {
    const CodeRange *a = left, *b = right;
    int order = COMPARE(a->start, b->start);
    order = order ? order : COMPARE(b->end, a->end);
    return order ? order : COMPARE(a->owner, b->owner);
}

// From a range outward, the first that reaches past the address.
static uint32_t first_reaching(const CodeRanges *ranges, uint32_t at, uint64_t address) {
    while (at != NONE && ranges->items[at].end <= address)
        at = ranges->items[at].enclosing;
    return at;
}

static void nest_ranges(CodeRanges *ranges) {
    vec_sort(ranges, compare_ranges);
    for (uint32_t i = 0; i < ranges->count; i++)
        ranges->items[i].enclosing =
            first_reaching(ranges, i ? i - 1 : NONE, ranges->items[i].start);
}

// Of the innermost range that holds the address, or NONE.
static uint32_t find_owner(const CodeRanges *ranges, uint64_t address) {
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t at = first_reaching(ranges, low ? (uint32_t)low - 1 : NONE, address);
    return at == NONE ? NONE : ranges->items[at].owner;
}

static bool read_units(SourceMap *map) {
    source_map_free(map); // an earlier try may have run out of memory
    Dwarf_Die entry;
    for (Dwarf_CU *next = NULL;
         !dwarf_get_units(map->dwarf, next, &next, NULL, NULL, &entry, NULL);) {
        SourceUnit *unit = calloc(1, sizeof *unit);
        if (!unit || !vec_push(&map->units, unit))
            return free(unit), false;
        unit->entry = entry;
        if (entry.addr && !add_ranges(&map->ranges, &entry, map->units.count - 1))
            return false;
    }
    nest_ranges(&map->ranges);
    map->has_units = true;
    return true;
}

static bool read_calls(SourceUnit *unit, Dwarf_Die *parent, uint32_t caller, int depth) {
    Dwarf_Die entry;
    if (depth > 2 * MAX_NESTING || dwarf_child(parent, &entry) != 0)
        return true;
    do {
        int tag = dwarf_tag(&entry);
        uint32_t inner = tag == DW_TAG_subprogram ? NONE : caller;
        if (tag == DW_TAG_inlined_subroutine) {
            inner = (uint32_t)unit->calls.count;
            if (!vec_push(&unit->calls, (InlinedCall){entry, caller}) ||
                !add_ranges(&unit->ranges, &entry, inner))
                return false;
        }
        if (!read_calls(unit, &entry, inner, depth + 1))
            return false;
    } while (dwarf_siblingof(&entry, &entry) == 0);
    return true;
}

static bool read_unit(SourceUnit *unit) {
    unit->calls.count = unit->ranges.count = 0; // an earlier try may have run out of memory
    if (!read_calls(unit, &unit->entry, NONE, 0))
        return false;
    nest_ranges(&unit->ranges);
    unit->is_read = true;
    return true;
}

static const char *function_of(Dwarf_Die *call) {
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute value;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *name = dwarf_formstring(dwarf_attr_integrate(call, names[i], &value));
        // In C a linkage name is only an alias, such as __GI_memcpy.
        if (name && (names[i] == DW_AT_name || strncmp(name, "_Z", 2) == 0))
            return name;
    }
    return "[inlined]";
}

static SourcePlace place_of_call(SourceUnit *unit, Dwarf_Die *call) {
    SourcePlace place = {0};
    Dwarf_Attribute value;
    Dwarf_Files *files;
    Dwarf_Word number;
    if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &value), &number) &&
        !dwarf_getsrcfiles(&unit->entry, &files, NULL))
        place.file = dwarf_filesrc(files, number, NULL, NULL);
    if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &value), &number))
        place.line = (uint32_t)number;
    return place;
}

static SourcePlace place_of_address(SourceUnit *unit, uint64_t address) {
    Dwarf_Line *line = dwarf_getsrc_die(&unit->entry, address);
    int number;
    if (!line || dwarf_lineno(line, &number))
        return (SourcePlace){0};
    return (SourcePlace){NULL, dwarf_linesrc(line, NULL, NULL), (uint32_t)MAX(number, 0)};
}

bool source_map_find(SourceMap *map, uint64_t address, SourcePlaces *places) {
    places->count = 0;
    if (map->dwarf && !map->has_units && !read_units(map))
        return false;
    uint32_t owner = find_owner(&map->ranges, address);
    if (owner == NONE)
        return vec_push(places, (SourcePlace){0});
    SourceUnit *unit = map->units.items[owner];
    if (!unit->is_read && !read_unit(unit))
        return false;
    SourcePlace place = place_of_address(unit, address);
    for (uint32_t at = find_owner(&unit->ranges, address); at != NONE;) {
        InlinedCall *call = &unit->calls.items[at];
        place.function = function_of(&call->entry);
        if (!vec_push(places, place))
            return false;
        place = place_of_call(unit, &call->entry);
        at = call->caller;
    }
    return vec_push(places, place);
}

void source_map_free(SourceMap *map) {
    for (size_t i = 0; i < map->units.count; i++) {
        vec_free(&map->units.items[i]->calls);
        vec_free(&map->units.items[i]->ranges);
        free(map->units.items[i]);
    }
    vec_free(&map->units);
    vec_free(&map->ranges);
}
