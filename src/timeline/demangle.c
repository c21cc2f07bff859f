#include "timeline/demangle.h"

#include <setjmp.h>

#include "base/text.h"

#define CACHE_SIZE (4 * MIB)
#define LONGEST_NAME (64 * KIB)

// Each back-reference can double a name, and __cxa_demangle cannot be stopped. This form of it in
// libsupc++ hands over the text as it goes and allocates nothing, so it is safe to jump out of.
typedef void PieceTaker(const char *piece, size_t size, void *context);
int demangle_in_pieces(const char *name, PieceTaker *take,
                       void *context) __asm__("__gcclibcxx_demangle_callback");

typedef struct Expansion {
    Buffer text;
    jmp_buf too_long;
} Expansion;

static void take_piece(const char *piece, size_t size, void *context) {
    Expansion *expansion = context;
    buffer_add(&expansion->text, piece, size);
    if (expansion->text.size > LONGEST_NAME || expansion->text.failed)
        longjmp(expansion->too_long, 1);
}

static bool expand(const char *name, Expansion *expansion) {
    if (setjmp(expansion->too_long))
        return false;
    return demangle_in_pieces(name, take_piece, expansion) == 0;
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
        Expansion expansion = {0};
        if (expand(map_key(known, map_count(known) - 1).data, &expansion)) {
            const char *text = buffer_string(&expansion.text);
            *plain = (weft_text){arena_string(&known->arena, text), strlen(text)};
            demangler->failed |= !plain->data;
        }
        demangler->failed |= expansion.text.failed;
        buffer_free(&expansion.text);
    }
    return plain && plain->data ? *plain : name;
}

void demangler_free(Demangler *demangler) {
    map_free(&demangler->known);
}
