#include "table/schema.h"

#include <strings.h>

#include "base/text.h"

#define RESERVED SIZE_MAX

typedef struct Taken {
    int index;
    size_t source; // the last one to use it, or RESERVED
} Taken;

Names names_of(const char **items, size_t count) {
    Names names = {items, 0};
    if (count)
        qsort(items, count, sizeof *items, compare_strings);
    for (size_t i = 0; i < count; i++)
        if (!names.count || strcmp(items[names.count - 1], items[i]) != 0)
            items[names.count++] = items[i];
    return names;
}

uint32_t names_code(const Names *names, const char *name) {
    const char **found = bsearch(&name, names->items, names->count, sizeof name, compare_strings);
    return (uint32_t)(found - names->items);
}

const char *type_sql_name(weft_type type) {
    static const char *const names[] = {
        [WEFT_TYPE_BOOL] = "BOOLEAN",   [WEFT_TYPE_INT32] = "INTEGER",
        [WEFT_TYPE_INT64] = "BIGINT",   [WEFT_TYPE_UINT32] = "UINTEGER",
        [WEFT_TYPE_UINT64] = "UBIGINT", [WEFT_TYPE_DOUBLE] = "DOUBLE",
        [WEFT_TYPE_TEXT] = "VARCHAR",   [WEFT_TYPE_JSON] = "JSON",
        [WEFT_TYPE_BLOB] = "BLOB",
    };
    return names[type];
}

int find_column(const ColumnDef *columns, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(columns[i].name, name) == 0)
            return (int)i;
    return -1;
}

static char fold(char byte) {
    return (char)(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
}

weft_text fold_name(Buffer *room, const char *name) {
    room->size = 0;
    for (; *name; name++)
        buffer_add_char(room, fold(*name));
    return buffer_text(room);
}

void *find_folded(const Map *map, const char *name) {
    char folded[256];
    size_t size = 0;
    for (; name[size] && size < sizeof folded; size++)
        folded[size] = fold(name[size]);
    if (!name[size])
        return map_find(map, (weft_text){folded, size});
    for (size_t i = 0; i < map_count(map); i++)
        if (strcasecmp(map_key(map, i).data, name) == 0)
            return map_value(map, i);
    return NULL;
}

void add_sql_name(Buffer *out, const char *name) {
    if (!out->size && (!*name || (*name >= '0' && *name <= '9')))
        buffer_add_char(out, '_');
    for (; *name; name++) {
        bool plain =
            (*name >= '0' && *name <= '9') || ((*name | 0x20) >= 'a' && (*name | 0x20) <= 'z');
        if ((*name & 0xC0) != 0x80) // one underscore for a character, not for each of its bytes
            buffer_add(out, plain ? name : "_", 1);
    }
}

static Taken *take_name(SchemaBuilder *schema, const char *name, bool *added) {
    Buffer room = {0};
    weft_text key = fold_name(&room, name);
    Taken *taken = room.failed ? NULL : map_put(&schema->by_name, key, sizeof *taken, added);
    buffer_free(&room);
    return taken;
}

bool schema_reserve(SchemaBuilder *schema, ColumnDef column) {
    Taken *taken = take_name(schema, column.name, NULL);
    if (taken)
        *taken = (Taken){(int)schema->columns.count, RESERVED};
    return taken && vec_push(&schema->columns, column);
}

static weft_type widest(weft_type type) {
    if (type == WEFT_TYPE_INT32)
        return WEFT_TYPE_INT64;
    return type == WEFT_TYPE_UINT32 ? WEFT_TYPE_UINT64 : type;
}

// A `long` field has two widths when 32-bit and 64-bit programs share a trace.
static bool widen_to_hold(ColumnDef *column, const ColumnDef *other) {
    if (column->is_list != other->is_list || widest(column->type) != widest(other->type))
        return false;
    if (column->type != other->type)
        column->type = widest(column->type);
    return true;
}

int schema_merge(SchemaBuilder *schema, ColumnDef column, Arena *arena) {
    Buffer name = {0};
    add_sql_name(&name, column.name);
    int index = -1;
    for (; index < 0; buffer_add_char(&name, '_')) {
        bool added;
        Taken *taken = take_name(schema, buffer_string(&name), &added);
        if (!taken || name.failed)
            break;
        if (added) {
            column.name = arena_string(arena, buffer_string(&name));
            taken->index = (int)schema->columns.count;
            if (!column.name || !vec_push(&schema->columns, column))
                break;
        } else if (taken->source == RESERVED || taken->source == schema->source ||
                   !widen_to_hold(&schema->columns.items[taken->index], &column)) {
            continue;
        }
        taken->source = schema->source;
        index = taken->index;
    }
    buffer_free(&name);
    return index;
}

void schema_free(SchemaBuilder *schema) {
    vec_free(&schema->columns);
    map_free(&schema->by_name);
}
