// The interactive SQL prompt.
#pragma once

#include "cli/rows.h"

// Returns when the user leaves. The command's engine must be open.
bool run_shell(Command *command, RowPrinter *printer, weft_error *error);
