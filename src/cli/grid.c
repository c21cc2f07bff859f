#include "cli/grid.h"

#include <ctype.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/text.h"

#define GAP 2
#define NARROWEST_TEXT 12
#define READABLE_TEXT 28
#define WIDEST_PADDING 200 // one huge cell must not blow up every row

size_t terminal_width(const Sink *sink) {
    struct winsize size;
    return ioctl(sink->fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void grid_add_text(Grid *grid, weft_text text) {
    if (!grid->is_markdown) {
        print_for_terminal(&grid->text, text);
        return;
    }
    Buffer safe = {0};
    print_for_terminal(&safe, text);
    const char *string = buffer_string(&safe);
    for (size_t i = 0; string[i]; i++) {
        bool is_within_word = string[i] == '_' && i && isalnum((unsigned char)string[i - 1]) &&
                              isalnum((unsigned char)string[i + 1]);
        if (!is_within_word && strchr("\\`*_[]<>|&~$", string[i]))
            buffer_add_char(&grid->text, '\\');
        buffer_add_char(&grid->text, string[i]);
    }
    grid->text.failed |= safe.failed;
    buffer_free(&safe);
}

void grid_end_cell(Grid *grid) {
    grid->text.failed |= !vec_push(&grid->cell_ends, grid->text.size);
}

void grid_add_column(Grid *grid, const char *heading, bool is_number) {
    grid->text.failed |=
        !vec_push(&grid->columns,
                  (GridColumn){.full_width = grid->is_markdown ? 3 : 1, .is_number = is_number});
    grid_add_text(grid, text_of(heading));
    grid_end_cell(grid);
}

static weft_text cell_at(const Grid *grid, size_t index) {
    size_t start = index ? grid->cell_ends.items[index - 1] : 0;
    return (weft_text){buffer_text(&grid->text).data + start, grid->cell_ends.items[index] - start};
}

// Cuts `text` to at most `room` columns, and returns how many it takes.
static size_t fit_text(weft_text *text, size_t room) {
    size_t width = 0, size = 0;
    while (size < text->size) {
        uint32_t character = (uint8_t)text->data[size];
        size_t bytes = character < 0x80 ? 1 : utf8_decode(text_after(*text, size), &character);
        size_t columns = character < 0x80 ? 1 : (size_t)abs(wcwidth((wchar_t)character));
        if (width + columns > room)
            break;
        width += columns;
        size += MAX(bytes, 1);
    }
    text->size = size;
    return width;
}

void grid_add_item(Grid *grid, weft_text text) {
    Grid safe = {.is_markdown = grid->is_markdown};
    grid_add_text(&safe, text);
    size_t room = grid->max_width > NARROWEST_TEXT ? grid->max_width - strlen("- ") : SIZE_MAX;
    const char *margin = "- ";
    for (weft_text rest = buffer_text(&safe.text); rest.size; margin = "  ") {
        weft_text line = rest;
        fit_text(&line, room);
        const char *space = line.size < rest.size ? memrchr(line.data, ' ', line.size + 1) : NULL;
        line.size = space ? (size_t)(space - line.data) : line.size;
        buffer_printf(&grid->text, "%s%.*s\n", margin, (int)line.size, line.data);
        rest = text_after(rest, line.size + (space != NULL));
    }
    grid->text.failed |= safe.text.failed;
    grid_free(&safe);
}

// The columns that are printed together: the first of all, and those from `first` up to `end`.
typedef struct Panel {
    size_t first, end;
} Panel;

static size_t next_column(Panel panel, size_t column) {
    return column ? column + 1 : panel.first;
}

static void measure_columns(Grid *grid) {
    for (size_t i = 0; i < grid->cell_ends.count; i++) {
        weft_text cell = cell_at(grid, i);
        size_t width = fit_text(&cell, MAX(grid->max_width, WIDEST_PADDING));
        GridColumn *column = &grid->columns.items[i % grid->columns.count];
        column->full_width = MAX(column->full_width, width);
    }
}

// Returns whether the panel fits.
static bool choose_widths(Grid *grid, Panel panel) {
    GridColumn *columns = grid->columns.items;
    size_t narrowest = grid->stacks ? MIN(MAX(grid->max_width / 3, NARROWEST_TEXT), READABLE_TEXT)
                                    : NARROWEST_TEXT;
    size_t total = GAP * (panel.end - panel.first);
    for (size_t i = 0; i < panel.end; i = next_column(panel, i))
        total += columns[i].width = columns[i].full_width;
    for (; grid->max_width && total > grid->max_width; total--) {
        GridColumn *widest = NULL;
        for (size_t i = 0; i < panel.end; i = next_column(panel, i))
            if (!columns[i].is_number && columns[i].width > (widest ? widest->width : narrowest))
                widest = &columns[i];
        if (!widest)
            return false;
        widest->width--;
    }
    return true;
}

static Panel choose_panel(Grid *grid, size_t first) {
    size_t count = grid->columns.count;
    Panel panel = {first, grid->stacks ? MIN(first + 1, count) : count};
    while (panel.end < count && choose_widths(grid, (Panel){first, panel.end + 1}))
        panel.end++;
    if (!grid->has_widths)
        choose_widths(grid, panel);
    return panel;
}

// Kernels' names differ only after their return type and namespaces, so those go first.
static weft_text without_qualifiers(weft_text name, Buffer *room) {
    static const char anonymous[] = "(anonymous namespace)";
    if (!text_starts_with(name, "void "))
        return name;
    room->size = 0;
    for (weft_text rest = text_after(name, strlen("void ")); rest.size;) {
        size_t word = text_starts_with(rest, anonymous) ? strlen(anonymous) : 0;
        while (word < rest.size &&
               (isalnum((unsigned char)rest.data[word]) || rest.data[word] == '_'))
            word++;
        bool qualifies = word && text_starts_with(text_after(rest, word), "::");
        buffer_add(room, rest.data, qualifies ? 0 : MAX(word, 1));
        rest = text_after(rest, qualifies ? word + strlen("::") : MAX(word, 1));
    }
    return room->failed ? name : buffer_text(room);
}

static void print_cell(Grid *grid, size_t index, bool is_last, Buffer *out) {
    size_t place = index % grid->columns.count;
    const GridColumn *column = &grid->columns.items[place];
    weft_text cell = cell_at(grid, index);
    size_t width = fit_text(&cell, SIZE_MAX);
    bool shortens = grid->max_width && !column->is_number && width > column->width &&
                    column->width >= NARROWEST_TEXT;
    if (shortens) {
        cell = without_qualifiers(cell, &grid->shortened);
        width = fit_text(&cell, column->width - 1) + 1;
    }
    size_t padding = column->width - MIN(width, column->width);
    buffer_add_string(out, grid->is_markdown ? "| " : place ? "  " : "");
    buffer_repeat(out, ' ', column->is_number ? padding : 0);
    buffer_add_text(out, cell);
    buffer_add_string(out, shortens ? "…" : "");
    buffer_repeat(out, ' ', column->is_number || (is_last && !grid->is_markdown) ? 0 : padding);
    buffer_add_string(out, grid->is_markdown ? (is_last ? " |\n" : " ") : is_last ? "\n" : "");
}

static void print_rule(const Grid *grid, Panel panel, Buffer *out) {
    for (size_t i = 0; i < panel.end; i = next_column(panel, i)) {
        const GridColumn *column = &grid->columns.items[i];
        buffer_add_string(out, grid->is_markdown ? "|-" : i ? "  " : "");
        buffer_repeat(out, '-', column->width);
        buffer_add_string(out, !grid->is_markdown ? "" : column->is_number ? ":" : "-");
    }
    buffer_add_string(out, grid->is_markdown ? "|\n" : "\n");
}

static void print_panel(Grid *grid, Panel panel, Buffer *out) {
    buffer_add_string(out, panel.first > 1 ? "\n" : "");
    for (size_t row = 0; row < grid->cell_ends.count; row += grid->columns.count) {
        for (size_t i = 0; i < panel.end; i = next_column(panel, i))
            print_cell(grid, row + i, next_column(panel, i) == panel.end, out);
        if (!row && !grid->has_widths)
            print_rule(grid, panel, out);
    }
}

bool grid_print(Grid *grid, Sink *sink, weft_error *error) {
    if (grid->text.failed)
        return fail_memory(error);
    if (!grid->columns.count)
        return true;
    if (!grid->has_widths)
        measure_columns(grid);
    Panel panel = {.end = 1};
    do {
        panel = choose_panel(grid, panel.end);
        print_panel(grid, panel, &sink->buffer);
    } while (panel.end < grid->columns.count);
    grid->has_widths = true;
    grid->text.size = grid->cell_ends.count = 0;
    return sink_drain(sink, error);
}

void grid_free(Grid *grid) {
    vec_free(&grid->columns);
    vec_free(&grid->cell_ends);
    buffer_free(&grid->text);
    buffer_free(&grid->shortened);
}
