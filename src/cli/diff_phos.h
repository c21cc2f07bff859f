// diff for two PhoenixOS images, which are compared by content and not by time.
#pragma once

#include "cli/rows.h"

// The command's two inputs are open, and are both in the phos format.
bool diff_phos(Command *command, RowPrinter *printer, weft_error *error);
