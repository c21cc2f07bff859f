// -o FILE.html, for report and diff.
#pragma once

#include "cli/command.h"
#include "reports/reports.h"

#define PAGE_OPTION                                                                                \
    { "output", 'o', "PAGE.html", "write one HTML file with plots, which needs no network" }

// The inputs and the engine must be open. `old_inputs` is as in ReportPage.
bool write_page(Command *command, const Reports *reports, size_t old_inputs, weft_error *error);
