// What the unit tests share: cmocka, seeded numbers, and files that vanish with the process.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // base/error.h has its own; use cmocka's assertions
#undef fail_msg

#include "base/buffer.h"
#include "base/error.h"

// Shows the error's message if the call failed.
#define assert_ok(call, error) assert_string_equal((call) ? "" : (error).message, "")

// The same numbers for the same seed, which it advances.
uint64_t next_random(uint64_t *seed);

// A path in a private folder that is removed at exit. It is valid until then.
const char *temporary_path(const char *name);
// Writes the file there and returns its path.
const char *temporary_file(const char *name, weft_text content);
void read_whole_file(const char *path, Buffer *content);
