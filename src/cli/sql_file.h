// SQL that a user keeps in a file.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Appends the file's text, less a byte order mark. "-" is standard input.
bool read_sql_file(const char *path, Buffer *sql, weft_error *error);
