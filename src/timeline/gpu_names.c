#include "timeline/gpu_names.h"

#include "base/number.h"
#include "base/text.h"

#define CACHE_SIZE (4 * MIB)
#define DEMANGLER_OUT_OF_MEMORY (-1)

// From the C++ runtime, whose header C cannot include.
char *cxa_demangle(const char *name, char *buffer, size_t *size,
                   int *status) __asm__("__cxa_demangle");

weft_text gpu_call_name(weft_text name) {
    for (;;) {
        weft_text stem = name;
        while (stem.size && digit_value(stem.data[stem.size - 1]) < 10)
            stem.size--;
        if (stem.size == name.size || stem.size < 3 || !text_ends_with(stem, "_v"))
            return name;
        name.size = stem.size - 2;
    }
}

weft_text gpu_copy_kind(weft_text kind, char room[4]) {
    if (kind.size < 4 || (kind.size > 4 && !strchr("_ ", kind.data[kind.size - 5])))
        return kind;
    const char *tail = kind.data + kind.size - 4;
    for (int i = 0; i < 4; i++)
        room[i] = (char)(i == 0 || i == 3 ? tail[i] & ~0x20 : tail[i] | 0x20);
    static const char places[] = {'H', 'D', 'A', 'P'};
    bool is_direction = memchr(places, room[0], sizeof places) && memcmp(room + 1, "to", 2) == 0 &&
                        memchr(places, room[3], sizeof places);
    return is_direction ? (weft_text){room, 4} : kind;
}

weft_text demangle(Demangler *demangler, weft_text name) {
    if (!text_starts_with(name, "_Z"))
        return name;
    Map *known = &demangler->known;
    if (known->arena.size > CACHE_SIZE)
        map_free(known);
    bool added;
    weft_text *plain = map_put(known, name, sizeof *plain, &added);
    demangler->failed |= !plain;
    if (plain && added) {
        int status;
        char *made = cxa_demangle(map_key(known, map_count(known) - 1).data, NULL, NULL, &status);
        if (made)
            *plain = (weft_text){arena_string(&known->arena, made), strlen(made)};
        demangler->failed |= made ? !plain->data : status == DEMANGLER_OUT_OF_MEMORY;
        free(made);
    }
    return plain && plain->data ? *plain : name;
}

void demangler_free(Demangler *demangler) {
    map_free(&demangler->known);
}
