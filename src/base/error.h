// Internal functions return false on failure and describe it in the caller's weft_error.
#pragma once

#include "base/common.h"

PRINTF_LIKE(3) void error_set(weft_error *error, weft_status status, const char *format, ...);
void error_set_errno(weft_error *error, const char *action, const char *path);

// These evaluate to false, so that a failing branch is one `return`.
#define fail(error, ...) (error_set(error, __VA_ARGS__), false)
#define fail_errno(error, action, path) (error_set_errno(error, action, path), false)
#define fail_memory(error) fail(error, WEFT_ERROR_MEMORY, "out of memory")
