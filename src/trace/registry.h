// Every format that libweft reads or writes.
#pragma once

#include "formats/format.h"

// In the order of detection. NULL past the last.
const Format *format_at(size_t index);
const Writer *writer_at(size_t index);
// NULL if there is none.
const Writer *writer_named(const char *name);
