// -o FILE.html, for report and diff.
#pragma once

#include "cli/command.h"
#include "reports/reports.h"

#define PAGE_OPTION                                                                                \
    { "output", 'o', "PAGE.html", "write one HTML file with plots, which needs no network" }

// The inputs and the engine must be open.
bool write_page(Command *command, const Reports *reports, bool is_comparison, weft_error *error);
