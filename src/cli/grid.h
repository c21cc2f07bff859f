// Cells laid out in aligned columns, plainly or as Markdown. The first rows decide the widths.
#pragma once

#include "base/vec.h"
#include "io/sink.h"

typedef struct GridColumn {
    size_t full_width, width;
    bool is_number; // so it is aligned right and never shortened
} GridColumn;

// Zero what is not named here. The first row is the heading.
typedef struct Grid {
    bool is_markdown;
    size_t max_width; // if not 0, text is shortened to fit
    bool stacks; // columns that still do not fit go below, beside the first again; for one print
                 // only

    VEC(GridColumn) columns;
    Buffer text; // of the cells not yet printed; append the current cell's, safe for a terminal
    VEC(size_t) cell_ends;
    Buffer shortened;
    bool has_widths;
} Grid;

// Adds a column, and its heading.
void grid_add_column(Grid *grid, const char *heading, bool is_number);
void grid_end_cell(Grid *grid);
// Between rows: prints those so far. The first call fixes the widths.
bool grid_print(Grid *grid, Sink *sink, weft_error *error);
void grid_free(Grid *grid);

// Appends text from a trace so that neither a terminal nor Markdown acts on it.
void grid_add_text(Grid *grid, weft_text text);
// Appends an item of a list, broken between words to fit `max_width`.
void grid_add_item(Grid *grid, weft_text text);
// The terminal's columns, or 0 if the sink is none.
size_t terminal_width(const Sink *sink);
