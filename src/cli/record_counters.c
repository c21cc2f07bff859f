// Choosing and listing the counters of a program's directory.
#include "base/number.h"
#include "cli/grid.h"
#include "cli/record.h"
#include "cli/watch.h"

static bool is_named(weft_text name, weft_text choice) {
    return name.size == choice.size && strncasecmp(name.data, choice.data, name.size) == 0;
}

// With no choice, marks every counter. False if it marks none.
static bool mark(const Directory *directory, const weft_text *choice, bool *chosen) {
    uint64_t number;
    bool is_uid = choice && parse_digits(*choice, 10, &number), found = false;
    for (size_t i = 0; i < map_count(&directory->counters); i++) {
        const Counter *counter = map_value(&directory->counters, i);
        size_t first = counter->uid, last = MAX(counter->uid, counter->max_uid);
        if (is_uid && number >= first && number <= last)
            first = last = number;
        else if (choice && !is_named(counter->name, *choice) &&
                 !is_named(counter->category, *choice))
            continue;
        memset(chosen + first, true, last - first + 1);
        found = true;
    }
    return found;
}

void choose_counters(const RecordOptions *options, const Directory *directory, Encoder to) {
    bool chosen[ARMNN_UID_COUNT] = {0};
    if (!options->counters.count)
        mark(directory, NULL, chosen);
    for (size_t i = 0; i < options->counters.count; i++) {
        const weft_text *choice = &options->counters.items[i];
        if (!mark(directory, choice, chosen))
            say("the program has no counter, category or uid '%.*s'; --list shows what it has",
                (int)choice->size, choice->data);
    }
    for (size_t uid = 0; uid < ARMNN_UID_COUNT; uid++)
        if (chosen[uid])
            add16(to, (uint16_t)uid);
}

static int compare_counters(const void *a, const void *b) {
    return COMPARE(((const Counter *)a)->uid, ((const Counter *)b)->uid);
}

static void add_row(Grid *grid, const Counter *counter) {
    print_uint(&grid->text, counter->uid);
    if (counter->max_uid > counter->uid)
        buffer_printf(&grid->text, "-%u", counter->max_uid);
    grid_end_cell(grid);
    weft_text cells[] = {counter->category, counter->name,
                         counter->units.data ? counter->units : text_of(""), counter->description};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        grid_add_text(grid, cells[i]);
        grid_end_cell(grid);
    }
}

bool list_counters(const Directory *directory, Sink *out, weft_error *error) {
    static const char *const titles[] = {"uid", "category", "name", "units", "description"};
    VEC(Counter) counters = {0};
    Grid grid = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < map_count(&directory->counters); i++)
        ok = vec_push(&counters, *(const Counter *)map_value(&directory->counters, i)) ||
             fail_memory(error);
    vec_sort(&counters, compare_counters);
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        grid_add_column(&grid, titles[i], i == 0);
    for (size_t i = 0; i < counters.count; i++)
        add_row(&grid, &counters.items[i]);
    ok = ok && grid_print(&grid, out, error) && sink_flush(out, error);
    grid_free(&grid);
    vec_free(&counters);
    return ok;
}
