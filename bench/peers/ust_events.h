// The tracepoints of ust_events.c. LTTng includes this file several times.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER demo
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "ust_events.h"

#if !defined(UST_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define UST_EVENTS_H

#include <lttng/tracepoint.h>

// clang-format off
LTTNG_UST_TRACEPOINT_EVENT(demo, task_begin,
    LTTNG_UST_TP_ARGS(long, id, const char *, name),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer(long, id, id)
        lttng_ust_field_string(name, name)
        lttng_ust_field_integer_hex(uintptr_t, address, (uintptr_t)name)))

LTTNG_UST_TRACEPOINT_EVENT(demo, task_end,
    LTTNG_UST_TP_ARGS(long, id, int, result),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer(long, id, id)
        lttng_ust_field_integer(int, result, result)))

LTTNG_UST_TRACEPOINT_EVENT(demo, sample,
    LTTNG_UST_TP_ARGS(double, load, const int *, depths, unsigned, count),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_float(double, load, load)
        lttng_ust_field_sequence(int, depths, depths, unsigned, count)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
