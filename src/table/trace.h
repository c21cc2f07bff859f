// An open trace: its tables, and what is known about it. A format's reader fills it in.
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/once.h"
#include "base/problems.h"
#include "base/progress.h"
#include "base/resources.h"
#include "base/vec.h"
#include "table/schema.h"

#define ID_BITS 48 // an input's number goes above these in every id
#define MAX_INPUTS 32767

typedef struct weft_trace Trace;
typedef VEC(Trace *) Traces;
typedef struct ScanOps ScanOps;
typedef struct Format Format;
typedef struct Scan Scan;
typedef struct ColumnFile ColumnFile;

// Adds rows to a file, with the ids and times that a reader would give.
typedef bool RowMaker(const weft_table *table, ColumnFile *file, weft_error *error);

typedef struct weft_table {
    const char *name;
    Trace *trace;
    ColumnDef *columns; // the last is always trace_id
    size_t column_count;
    size_t hidden_count; // further columns in `columns`, which only the model asks for
    const ScanOps *ops;  // NULL for an empty table
    void *data;          // for `ops`
    int64_t rows;        // UNKNOWN unless the survey counts them
    bool is_analysis;    // worked out on request, so `info` does not count its rows
    bool is_derived;     // an analysis of the common tables, so it is not exported
    bool reads_tables;   // its times come from other scans, which have allowed for drift

    // For the store (store/store.h).
    struct TableCopy *copy; // NULL if it keeps none of this table
    bool is_listed;         // its rows are held in memory
    bool is_costly;         // so even its first scan makes the copy
    RowMaker *derive;       // writes the copy, for a table that has no scan of its own; or NULL
    uint64_t computed; // a bit for each column that its reader leaves NULL, and `compute` writes
    RowMaker *compute;

    // For a consumer's own copy of this struct.
    bool gives_own_values;        // scans add nothing to its ids and times
    const struct Term *condition; // as in Scan
    // May be NULL. For a consumer's own copy of `event`: by the code of its name, whether it reads
    // an event's fields. A format may leave the others' NULL.
    const bool *wants_fields;
    // The same by the name itself, for a format that does not know its names in advance.
    bool (*reads_fields_of)(weft_text name);
} Table;

typedef struct Fact {
    const char *name, *value;
} Fact;

// How much faster one clock runs than another, which makes the offset between them grow.
typedef struct Drift {
    double rate;       // the nanoseconds gained in each nanosecond; 0 for none
    int64_t anchor_ts; // the time at which nothing has been gained
} Drift;

// Rounded to a whole nanosecond. It never falls behind by more than time goes on, so order is kept.
static inline int64_t drift_at(Drift drift, int64_t ts) {
    return (int64_t)__builtin_floor(drift.rate * (double)((__int128_t)ts - drift.anchor_ts) + 0.5);
}

// Another clock that the trace can be placed on: "realtime", "boottime", "monotonic" and so on.
typedef struct ClockLink {
    const char *clock;
    int64_t offset_ns; // that clock's reading less `ts`
    int64_t uncertainty_ns;
    Drift drift;         // if the trace shows one
    int64_t residual_ns; // the uncertainty that is left once that is allowed for
} ClockLink;

// Native tables that only a pass over the trace can find, such as one for each kind of event in a
// text. They are declared when one is named or all are listed, and are kept apart from the other
// tables, which running scans may be looking up meanwhile.
typedef struct LateTables {
    const char *prefix; // of their names
    // Calls trace_add_late_table for each. NULL if the format has none.
    bool (*declare)(Trace *trace, weft_error *error);
    Map tables;
    Once once;
    atomic_bool are_declared;
} LateTables;

// Files other than the trace's own that its tables depend on, such as its program or its journal.
typedef struct SideFiles {
    pthread_mutex_t lock;
    Map paths; // absolute
    bool is_incomplete;
} SideFiles;

// How the store, which lies in a later layer, takes part in scans.
typedef struct StoreHooks {
    // May point the scan's `table` and `trace` at others that give the same rows.
    bool (*route)(Scan *scan, const int *picked, size_t count, weft_error *error);
    void (*close)(Trace *trace);
} StoreHooks;

struct weft_trace {
    const char *path;
    const Format *format;
    const char *format_name;
    const char *clock;          // what `ts` counts, in the names that ClockLink uses where one fits
    VEC(ClockLink) clock_links; // known once it is open, unless `survey_links_clocks`
    bool survey_links_clocks;
    int64_t offset_ns;       // scans add it to every time, to align several inputs
    Drift drift;             // they add this too, so it also changes each `dur`
    bool is_aligned_already; // with the input before it, so the two move as one
    int id;
    atomic_size_t threads;
    VEC(const char *) settings;
    VEC(Fact) facts; // shown by `info`
    Arena arena;     // only while opening

    Map tables;                // Table, by folded name
    LateTables late;           // these follow `tables`
    size_t first_native_table; // those before it are the same for every format
    VEC(const char *) files;   // of a trace that is a folder
    SideFiles side_files;
    struct Mount *mount;       // the archive that it lies in; or NULL
    const char *without_index; // why it is never given one, as a clause; or NULL
    const char *caveat;        // what `check` adds to "whole and valid"; or NULL
    void *reader;              // the format's own state

    // One pass over everything, which finds every problem, the span and the row counts.
    bool (*survey)(Trace *trace, weft_error *error);
    // May be NULL. The `first_ts` that the survey would find, at less cost.
    bool (*find_start)(Trace *trace, int64_t *first_ts, weft_error *error);
    Once surveyed;
    _Atomic pthread_t surveyor; // the thread that is in `survey`; or 0
    int64_t first_ts, last_ts;  // before `offset_ns`; UNKNOWN without timed records

    ProblemLog found_once; // by work that is never repeated, such as opening
    ProblemLog found_by_scans;
    ProblemLog found_beside; // not in the trace itself, but in the folder that it was taken from
    Trace
        *_Atomic source; // for a trace that was opened from its index: the file, once it is opened
    Problems found_earlier; // for a trace that was opened from its index

    Progress *progress, own_progress;
    struct Timeline *timeline;
    struct Store *store; // may be NULL
    const StoreHooks *store_hooks;
};

// NULL when memory runs out.
Trace *trace_create(const char *path);
// The format's state must be released first.
void trace_destroy(Trace *trace);

// Copies `name` and `columns`. A name that is taken gains an underscore. NULL when memory runs out.
Table *trace_add_table(Trace *trace, const char *name, const ColumnDef *columns, size_t count);
Table *trace_add_late_table(Trace *trace, const char *name, const ColumnDef *columns, size_t count);
// Declares the late tables, if `name` may be one of them or is NULL.
bool trace_declare_tables(Trace *trace, const char *name, weft_error *error);

// These three know the late tables only once they are declared.
Table *trace_table(const Trace *trace, const char *name);

static inline size_t trace_table_count(const Trace *trace) {
    return map_count(&trace->tables) +
           (trace->late.are_declared ? map_count(&trace->late.tables) : 0);
}

static inline Table *trace_table_at(const Trace *trace, size_t index) {
    size_t early = map_count(&trace->tables);
    return index < early ? map_value(&trace->tables, index)
                         : map_value(&trace->late.tables, index - early);
}

// The value given for "KEY=VALUE", or NULL.
const char *trace_setting(const Trace *trace, const char *key);
// `value` must live as long as the trace; if it is NULL, memory has run out and this fails.
bool trace_add_fact(Trace *trace, const char *name, const char *value, weft_error *error);

// A reader calls this for each such file that it looks for, found or not, so that an index is not
// believed once the file has changed, come or gone. For any thread.
void trace_note_side_file(Trace *trace, const char *path);

bool trace_survey(Trace *trace, weft_error *error);
// Whether this thread is inside the survey, and so cannot wait for it.
bool trace_is_surveying(const Trace *trace);
void trace_widen_span(Trace *trace, int64_t first_ts, int64_t last_ts);
// Those of the trace itself, in no order.
bool trace_own_problems(Trace *trace, Problems *list);
// The problems met so far, sorted; all of them after the survey.
bool trace_problems(Trace *trace, Problems *list, weft_error *error);
