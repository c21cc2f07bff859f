// --align and --offset: moving inputs onto the first one's time axis.
#pragma once

#include "cli/command.h"

// Sets each input's offset and says how it was found. Unless `by_default`, inputs move only on
// request.
bool align_inputs(Command *command, bool by_default, weft_error *error);
