#include "support.h"

#include <stdio.h>

#include "io/file.h"
#include "io/folder.h"

static Arena paths;
static char *folder;

uint64_t next_random(uint64_t *seed) {
    uint64_t mixed = *seed += 0x9E3779B97F4A7C15; // SplitMix64
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
}

static void remove_temporaries(void) {
    folder_remove(folder);
    arena_free(&paths);
}

const char *temporary_path(const char *name) {
    if (!folder) {
        folder = arena_printf(&paths, "%s/weft-test-XXXXXX", scratch_folder());
        assert_non_null(mkdtemp(folder));
        atexit(remove_temporaries);
    }
    return arena_printf(&paths, "%s/%s", folder, name);
}

const char *temporary_file(const char *name, weft_text content) {
    const char *path = temporary_path(name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
    return path;
}

void read_whole_file(const char *path, Buffer *content) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    char block[4096];
    for (size_t got; (got = fread(block, 1, sizeof block, file));)
        buffer_add(content, block, got);
    fclose(file);
}
