#include "query/window.h"

static bool has_column(const Union *table, const char *name) {
    return find_column(table->columns, table->column_count, name) >= 0;
}

static void add_overlap(Buffer *sql, Window window, bool has_dur) {
    buffer_printf(sql, "(ts IS NULL OR (ts < %" PRId64 " AND (ts >= %" PRId64, window.end,
                  window.start);
    if (has_dur)
        buffer_printf(sql, " OR dur IS NULL OR ts::HUGEINT + dur > %" PRId64, window.start);
    buffer_add_string(sql, ")))");
}

bool add_window_filter(Buffer *sql, const Union *table, Window window) {
    if (has_column(table, "ts")) {
        buffer_add_string(sql, " WHERE ");
        add_overlap(sql, window, has_column(table, "dur"));
        return true;
    }
    if (strcmp(table->name, "flow") != 0)
        return false;
    for (int end = 0; end < 2; end++) {
        buffer_printf(sql, " %s IN (SELECT id FROM slice WHERE ",
                      end ? "AND slice_in" : "WHERE slice_out");
        add_overlap(sql, window, true);
        buffer_add_char(sql, ')');
    }
    return true;
}
