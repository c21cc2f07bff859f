// Replays the inputs in fuzz/findings/FORMAT, each of which once broke something.
#include "../../fuzz/exercise.h"
#include "io/folder.h"
#include "support.h"

static void findings_do_no_harm(void **state) {
    (void)state;
    weft_error error;
    Arena arena = {0};
    FolderEntries formats = {0}, files = {0};
    size_t opened = 0;
    assert_ok(folder_list(SAMPLES "/../fuzz/findings", &arena, &formats, &error), error);
    for (size_t i = 0; i < formats.count; i++) {
        assert_ok(folder_list(formats.items[i], &arena, &files, &error), error);
        for (; files.count; files.count--) {
            Buffer input = {0};
            read_whole_file(vec_last(&files), &input);
            opened +=
                exercise(buffer_text(&input), strrchr(formats.items[i], '/') + 1, EFFORT_FULL);
            buffer_free(&input);
        }
    }
    assert_true(opened > 0);
    vec_free(&formats);
    vec_free(&files);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(findings_do_no_harm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
