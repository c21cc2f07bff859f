// What nearly every file needs: the public types, the stated limits and a few small helpers.
#pragma once

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <weft/weft.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define NS_PER_SECOND INT64_C(1000000000)

// A size chosen for speed. Fuzzers get a small one, so that their small inputs cross its seams.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define TUNED(size, when_fuzzing) ((__typeof__(size))(when_fuzzing))
#else
#define TUNED(size, when_fuzzing) (size)
#endif

#define MAX_NESTING 128
#define MAX_RECORD_SIZE (256 * MIB)

// Stands for an unknown time, duration or id outside tables, where it is NULL.
#define UNKNOWN INT64_MIN

// Decoders load whole words, so their buffers have this many readable bytes past the data.
#define READ_SLACK 64
