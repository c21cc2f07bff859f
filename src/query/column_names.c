#include "query/duck.h"

const char *unique_column_name(Map *taken, const char *name) {
    size_t *repeats = map_put(taken, text_of(name), sizeof *repeats, NULL);
    if (!repeats || !(*repeats)++)
        return repeats ? name : NULL;
    name = arena_printf(&taken->arena, "%s_%zu", name, *repeats - 1);
    return name ? unique_column_name(taken, name) : NULL;
}
