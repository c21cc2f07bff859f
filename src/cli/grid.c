#include "cli/grid.h"

#include <ctype.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/text.h"

#define GAP 2
#define NARROWEST_TEXT 12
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
        !vec_push(&grid->columns, (GridColumn){grid->is_markdown ? 3 : 1, is_number});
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

static void choose_widths(Grid *grid) {
    size_t count = grid->columns.count, total = GAP * (count - 1);
    for (size_t i = 0; i < grid->cell_ends.count; i++) {
        weft_text cell = cell_at(grid, i);
        size_t width = fit_text(&cell, MAX(grid->max_width, WIDEST_PADDING));
        GridColumn *column = &grid->columns.items[i % count];
        column->width = MAX(column->width, width);
    }
    for (size_t i = 0; i < count; i++)
        total += grid->columns.items[i].width;
    for (; grid->max_width && total > grid->max_width; total--) {
        GridColumn *widest = NULL;
        for (GridColumn *column = grid->columns.items; column < grid->columns.items + count;
             column++)
            if (!column->is_number && column->width > (widest ? widest->width : NARROWEST_TEXT))
                widest = column;
        if (!widest)
            break;
        widest->width--;
    }
}

static void print_cell(const Grid *grid, size_t index, Buffer *out) {
    size_t place = index % grid->columns.count;
    const GridColumn *column = &grid->columns.items[place];
    bool is_last = place + 1 == grid->columns.count;
    weft_text cell = cell_at(grid, index);
    size_t width = fit_text(&cell, SIZE_MAX);
    bool shortens = grid->max_width && !column->is_number && width > column->width &&
                    column->width >= NARROWEST_TEXT;
    if (shortens)
        width = fit_text(&cell, column->width - 1) + 1;
    size_t padding = column->width - MIN(width, column->width);
    buffer_add_string(out, grid->is_markdown ? "| " : place ? "  " : "");
    buffer_repeat(out, ' ', column->is_number ? padding : 0);
    buffer_add_text(out, cell);
    buffer_add_string(out, shortens ? "…" : "");
    buffer_repeat(out, ' ', column->is_number || (is_last && !grid->is_markdown) ? 0 : padding);
    buffer_add_string(out, grid->is_markdown ? (is_last ? " |\n" : " ") : is_last ? "\n" : "");
}

static void print_rule(const Grid *grid, Buffer *out) {
    for (size_t i = 0; i < grid->columns.count; i++) {
        const GridColumn *column = &grid->columns.items[i];
        buffer_add_string(out, grid->is_markdown ? "|-" : i ? "  " : "");
        buffer_repeat(out, '-', column->width);
        buffer_add_string(out, !grid->is_markdown ? "" : column->is_number ? ":" : "-");
    }
    buffer_add_string(out, grid->is_markdown ? "|\n" : "\n");
}

bool grid_print(Grid *grid, Sink *sink, weft_error *error) {
    if (grid->text.failed)
        return fail_memory(error);
    if (!grid->columns.count)
        return true;
    if (!grid->has_widths)
        choose_widths(grid);
    for (size_t i = 0; i < grid->cell_ends.count; i++) {
        print_cell(grid, i, &sink->buffer);
        if (!grid->has_widths && i + 1 == grid->columns.count)
            print_rule(grid, &sink->buffer);
    }
    grid->has_widths = true;
    grid->text.size = grid->cell_ends.count = 0;
    return sink_drain(sink, error);
}

void grid_free(Grid *grid) {
    vec_free(&grid->columns);
    vec_free(&grid->cell_ends);
    buffer_free(&grid->text);
}
