#include "model/alignment.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "model/clocks.h"
#include "model/tables.h"
#include "table/reader.h"

#define MAX_FITTED ((size_t)100000) // occurrences of an event; the earliest are used
#define FEWEST_FOR_DRIFT 9          // occurrences
#define ONE_HOUR (3600 * NS_PER_SECOND)

// Clocks that belong to a machine and not to one recording.
static const char *const SYSTEM_CLOCKS[] = {"realtime", "boottime", "monotonic", "monotonic_raw"};

bool clock_is_of_system(const char *clock) {
    for (size_t i = 0; clock && i < COUNT_OF(SYSTEM_CLOCKS); i++)
        if (strcmp(clock, SYSTEM_CLOCKS[i]) == 0)
            return true;
    return false;
}

PRINTF_LIKE(4)
static void settle(Alignment *alignment, __int128_t offset, int64_t uncertainty, const char *basis,
                   ...) {
    // Saturated, an offset too large to hold is refused by move_trace.
    *alignment = (Alignment){.offset_ns = (int64_t)MAX(MIN(offset, INT64_MAX), -INT64_MAX),
                             .uncertainty_ns = uncertainty,
                             .found = true};
    va_list arguments;
    va_start(arguments, basis);
    vsnprintf(alignment->basis, sizeof alignment->basis, basis, arguments);
    va_end(arguments);
}

static bool find_link(const Trace *trace, const char *clock, ClockLink *link) {
    *link = (ClockLink){.clock = clock};
    if (trace->clock && strcmp(trace->clock, clock) == 0)
        return true;
    for (size_t i = 0; i < trace->clock_links.count; i++) {
        *link = trace->clock_links.items[i];
        if (strcmp(link->clock, clock) == 0)
            return true;
    }
    return false;
}

// No machine has been up for decades. Such times count from 1970, whatever the file calls them:
// NVIDIA's CTF schema calls every clock monotonic.
static bool is_mislabelled(const Trace *trace, const ClockLink *link) {
    return strcmp(link->clock, "realtime") != 0 && trace->first_ts != UNKNOWN &&
           (__int128_t)trace->first_ts + link->offset_ns >= YEAR_2001_NS;
}

static int64_t add_uncertainties(int64_t a, int64_t b) {
    int64_t sum;
    return a == UNKNOWN || b == UNKNOWN || __builtin_add_overflow(a, b, &sum) ? UNKNOWN : sum;
}

static int64_t uncertainty_of(const ClockLink *link) {
    return link->drift.rate != 0 ? link->residual_ns : link->uncertainty_ns;
}

// Follows a time from a trace to the clock that it shares with a placed one, back to that trace,
// and on to the common axis. The offset is that at a time near the traces' snapshots.
static __int128_t compose(const ClockLink *own, const ClockLink *other, const Alignment *base,
                          Drift *drift) {
    __int128_t offset = (__int128_t)own->offset_ns - other->offset_ns;
    int64_t their_anchor = other->drift.rate != 0 ? other->drift.anchor_ts : base->drift.anchor_ts;
    drift->rate = (own->drift.rate - other->drift.rate) / (1 + other->drift.rate);
    drift->rate += base->drift.rate * (1 + drift->rate);
    drift->anchor_ts =
        own->drift.rate != 0 ? own->drift.anchor_ts : (int64_t)(their_anchor - offset);
    Drift way_back = {other->drift.rate / (1 + other->drift.rate), other->drift.anchor_ts};
    offset -= drift_at(way_back, (int64_t)(drift->anchor_ts + offset));
    return offset + drift_at(base->drift, (int64_t)(drift->anchor_ts + offset)) + base->offset_ns;
}

// A clock that counts from boot is exact within one boot and means nothing across two. So it is
// preferred to the wall clock, unless that shows the two traces' boots to be far apart.
static bool relate(const Trace *trace, const Trace *placed, const Alignment *base,
                   Alignment *found) {
    __int128_t by_wall_clock = 0;
    bool has_wall_clock = false;
    for (size_t i = 0; i < COUNT_OF(SYSTEM_CLOCKS); i++) {
        ClockLink own, other;
        if (!find_link(trace, SYSTEM_CLOCKS[i], &own) ||
            !find_link(placed, SYSTEM_CLOCKS[i], &other))
            continue;
        if (is_mislabelled(trace, &own) != is_mislabelled(placed, &other))
            continue;
        Drift drift;
        __int128_t offset = compose(&own, &other, base, &drift);
        int64_t uncertainty = add_uncertainties(
            base->uncertainty_ns, add_uncertainties(uncertainty_of(&own), uncertainty_of(&other)));
        bool agrees = !has_wall_clock || (offset - by_wall_clock < NS_PER_SECOND &&
                                          by_wall_clock - offset < NS_PER_SECOND);
        if (!found->found || (agrees && (uint64_t)uncertainty < (uint64_t)found->uncertainty_ns)) {
            settle(found, offset, uncertainty, "through the %s clock", SYSTEM_CLOCKS[i]);
            found->drift = drift;
        }
        if (i == 0) {
            has_wall_clock = true;
            by_wall_clock = offset;
        }
    }
    bool is_alike = strcmp(trace->format_name, placed->format_name) == 0 && trace->clock &&
                    placed->clock && strcmp(trace->clock, placed->clock) == 0;
    if (is_alike && !found->found && !clock_is_of_system(trace->clock)) {
        settle(found, base->offset_ns, UNKNOWN,
               "taken to share its clock with input %d, of the same format", placed->id);
        found->drift = base->drift;
    }
    return found->found;
}

// Places every trace that a chain of clocks leads to from `origin`.
static bool spread(Trace **traces, size_t count, size_t origin, Alignment *found,
                   weft_error *error) {
    VEC(size_t) placed = {0};
    bool ok = vec_push(&placed, origin);
    for (size_t next = 0; ok && next < placed.count && placed.count < count; next++) {
        size_t from = placed.items[next];
        for (size_t i = 0; ok && i < count; i++)
            if (!found[i].found && relate(traces[i], traces[from], &found[from], &found[i]))
                ok = vec_push(&placed, i);
    }
    vec_free(&placed);
    return ok || fail_memory(error);
}

static int64_t start_of(const Trace *trace) {
    return trace->first_ts == UNKNOWN ? 0 : trace->first_ts;
}

static void align_start(Trace **traces, size_t index, const char *reason, Alignment *found) {
    settle(&found[index], (__int128_t)start_of(traces[0]) - start_of(traces[index]), UNKNOWN,
           "its start is put at the first input's%s", reason);
}

static void remark_on_distance(const Trace *first, const Trace *trace, Alignment *found) {
    __int128_t after = (__int128_t)trace->first_ts + found->offset_ns - first->last_ts;
    __int128_t before = (__int128_t)first->first_ts - trace->last_ts - found->offset_ns;
    size_t size = strlen(found->basis);
    if (trace->first_ts != UNKNOWN && first->first_ts != UNKNOWN && MAX(after, before) > ONE_HOUR)
        snprintf(found->basis + size, sizeof found->basis - size,
                 " (over an hour from the first input; --align start overlays them)");
}

static bool align_clocks(Trace **traces, size_t count, bool or_starts, Alignment *found,
                         weft_error *error) {
    bool ok = spread(traces, count, 0, found, error);
    for (size_t i = 1; ok && i < count; i++) {
        if (found[i].found) {
            remark_on_distance(traces[0], traces[i], &found[i]);
            continue;
        }
        if (!or_starts)
            return fail(
                error, WEFT_ERROR_FORMAT,
                "nothing relates the clock of %s (%s) to that of %s (%s); use --align start or --align event:NAME",
                traces[i]->path, traces[i]->clock ? traces[i]->clock : "none", traces[0]->path,
                traces[0]->clock ? traces[0]->clock : "none");
        align_start(traces, i, ", since their clocks cannot be related", found);
        ok = spread(traces, count, i, found, error);
    }
    return ok;
}

static bool align_related(Trace **traces, size_t count, Alignment *found, weft_error *error) {
    bool has_reference = false;
    for (size_t i = 0; i < count; i++) {
        if (i && found[i].found)
            continue;
        if (i)
            settle(&found[i], 0, 0, "its own times");
        found[i].is_unrelated = has_reference && traces[i]->clock;
        has_reference |= traces[i]->clock != NULL;
        if (!spread(traces, count, i, found, error))
            return false;
    }
    return true;
}

void describe_unrelated(Trace *const *traces, size_t count, const Alignment *found, Buffer *out) {
    const Trace *reference = NULL, *unrelated = NULL;
    size_t others = 0;
    for (size_t i = count; i-- > 0;) {
        if (traces[i]->clock)
            reference = traces[i];
        if (found[i].is_unrelated) {
            others += unrelated != NULL;
            unrelated = traces[i];
        }
    }
    if (!reference || !unrelated)
        return;
    buffer_printf(out, "nothing relates the clock of %s (%s)", unrelated->path, unrelated->clock);
    if (others)
        buffer_printf(out, ", or %zu more,", others);
    buffer_printf(out, " to that of %s (%s), so their times are as recorded and cannot be compared",
                  reference->path, reference->clock);
}

typedef struct Occurrences {
    const char *name;
    VEC(int64_t) times;
    size_t count; // of all, kept or not
} Occurrences;

static int compare_times(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void keep_earliest(Occurrences *found) {
    vec_sort(&found->times, compare_times);
    found->times.count = MIN(found->times.count, MAX_FITTED);
}

static bool add_occurrences(void *context, const Batch *batch, weft_error *error) {
    Occurrences *found = context;
    for (size_t row = 0; row < batch->rows; row++) {
        int64_t ts = batch_int(batch, 0, row);
        if (ts == UNKNOWN || !batch->columns[1].valid[row] ||
            !text_is(batch_text(batch, 1, row), found->name))
            continue;
        found->count++;
        if (!vec_push(&found->times, ts))
            return fail_memory(error);
    }
    if (found->times.count > 2 * MAX_FITTED)
        keep_earliest(found);
    return true;
}

// Slices of that name, or failing those, plain events.
static bool find_occurrences(const Trace *trace, Occurrences *found, weft_error *error) {
    const Table *slices = trace_table(trace, "slice"), *events = trace_table(trace, "event");
    bool ok =
        ((slices && events) || fail_memory(error)) &&
        table_visit(slices, (int[]){SLICE_TS, SLICE_NAME}, 2, add_occurrences, found, error) &&
        (found->count ||
         table_visit(events, (int[]){EVENT_TS, EVENT_NAME}, 2, add_occurrences, found, error));
    keep_earliest(found);
    return ok && (found->count ||
                  fail(error, WEFT_ERROR_FORMAT, "%s has no slice or event named '%s' to align by",
                       trace->path, found->name));
}

// The occurrences of both traces, paired in order, and room for a number for each pair.
typedef struct Pairs {
    const int64_t *reference, *own;
    int64_t *gaps;
    size_t count;
} Pairs;

typedef struct Fit {
    int64_t offset_ns, scatter_ns;
} Fit;

// The median difference shrugs off a few late occurrences, and half the range of the middle nine
// tenths says how well it fits.
static Fit fit_offset(Pairs pairs, Drift drift) {
    for (size_t i = 0; i < pairs.count; i++) {
        __int128_t gap =
            (__int128_t)pairs.reference[i] - pairs.own[i] - drift_at(drift, pairs.own[i]);
        pairs.gaps[i] = (int64_t)MAX(MIN(gap, INT64_MAX), -INT64_MAX);
    }
    qsort(pairs.gaps, pairs.count, sizeof *pairs.gaps, compare_times);
    size_t tail = pairs.count / 20;
    uint64_t range = (uint64_t)pairs.gaps[pairs.count - 1 - tail] - (uint64_t)pairs.gaps[tail];
    return (Fit){pairs.gaps[(pairs.count - 1) / 2], (int64_t)(range / 2)};
}

// The slope from the first third of the pairs to the last. It is none unless a clock could have it.
static Drift fit_drift(Pairs pairs) {
    size_t third = pairs.count / 3, skipped = pairs.count - third, middle = (third - 1) / 2;
    Fit early = fit_offset((Pairs){pairs.reference, pairs.own, pairs.gaps, third}, (Drift){0});
    Fit late = fit_offset(
        (Pairs){pairs.reference + skipped, pairs.own + skipped, pairs.gaps, third}, (Drift){0});
    double gained = (double)((__int128_t)late.offset_ns - early.offset_ns);
    double elapsed = (double)((__int128_t)pairs.own[skipped + middle] - pairs.own[middle]);
    return fabs(gained) < MAX_DRIFT * elapsed ? (Drift){gained / elapsed, pairs.own[0]}
                                              : (Drift){0};
}

// Drift is allowed for only if it explains most of the scatter. False when memory runs out.
static bool fit(const Occurrences *reference, const Occurrences *own, Alignment *found) {
    size_t count = MIN(reference->times.count, own->times.count);
    Pairs pairs = {reference->times.items, own->times.items, calloc(count, sizeof(int64_t)), count};
    if (!pairs.gaps)
        return false;
    Drift drift = count >= FEWEST_FOR_DRIFT ? fit_drift(pairs) : (Drift){0};
    Fit level = fit_offset(pairs, (Drift){0}), sloped = fit_offset(pairs, drift);
    bool drifts = drift_explains(level.scatter_ns, sloped.scatter_ns);
    Fit best = drifts ? sloped : level;
    settle(found, best.offset_ns, count > 1 ? best.scatter_ns : UNKNOWN,
           "fitted to %zu occurrence%s of the event%s", count, count > 1 ? "s" : "",
           reference->count == own->count
               ? ""
               : ", paired from the first although the inputs have different numbers");
    found->drift = drifts ? drift : (Drift){0};
    free(pairs.gaps);
    return true;
}

static bool align_events(Trace **traces, size_t count, const char *name, Alignment *found,
                         weft_error *error) {
    Occurrences reference = {.name = name};
    bool ok = find_occurrences(traces[0], &reference, error);
    for (size_t i = 1; ok && i < count; i++) {
        Occurrences own = {.name = name};
        ok = find_occurrences(traces[i], &own, error);
        if (ok && reference.times.count && own.times.count)
            ok = fit(&reference, &own, &found[i]) || fail_memory(error);
        vec_free(&own.times);
    }
    vec_free(&reference.times);
    return ok;
}

static bool align(Trace **traces, size_t count, AlignRequest request, Alignment *found,
                  weft_error *error) {
    settle(&found[0], 0, 0, "its clock is the reference");
    if (request.method == ALIGN_BY_EVENT)
        return align_events(traces, count, request.event, found, error);
    if (request.method == ALIGN_WHERE_RELATED)
        return align_related(traces, count, found, error);
    if (request.method == ALIGN_BY_CLOCK || request.method == ALIGN_BY_CLOCK_OR_START)
        return align_clocks(traces, count, request.method == ALIGN_BY_CLOCK_OR_START, found, error);
    for (size_t i = 1; i < count; i++) {
        if (request.method == ALIGN_BY_START)
            align_start(traces, i, "", found);
        else
            settle(&found[i], 0, UNKNOWN, "its own times");
    }
    return true;
}

bool find_alignments(Trace **traces, size_t count, AlignRequest request, Alignment *found,
                     weft_error *error) {
    Traces leaders = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (request.method != ALIGN_WHERE_RELATED || traces[i]->survey_links_clocks)
            ok = trace_survey(traces[i], error);
        if (ok && !(i && traces[i]->is_aligned_already))
            ok = vec_push(&leaders, traces[i]) || fail_memory(error);
    }
    ok = ok && (!leaders.count || align(leaders.items, leaders.count, request, found, error));
    for (size_t i = count; ok && i-- > 0;) {
        found[i] = found[leaders.count - 1];
        if (traces[i] == vec_last(&leaders))
            leaders.count--;
        else
            snprintf(found[i].basis, sizeof found[i].basis,
                     "it was exported in line with the input before it");
        found[i].is_unrelated &= !i || !traces[i]->is_aligned_already;
    }
    vec_free(&leaders);
    return ok;
}

bool move_trace(Trace *trace, __int128_t offset_ns, Drift drift, weft_error *error) {
    bool fits = offset_ns > -INT64_MAX && offset_ns < INT64_MAX &&
                (trace->first_ts == UNKNOWN || (trace->first_ts + offset_ns > INT64_MIN &&
                                                trace->last_ts + offset_ns <= INT64_MAX));
    if (!fits)
        return fail(error, WEFT_ERROR_FORMAT,
                    "%s cannot move that far: its times would not fit in 64 bits", trace->path);
    trace->offset_ns = (int64_t)offset_ns;
    trace->drift = drift;
    return true;
}

bool parse_align_request(const char *text, AlignRequest *request) {
    if (strcmp(text, "none") == 0)
        request->method = ALIGN_NOT;
    else if (strcmp(text, "clock") == 0)
        request->method = ALIGN_BY_CLOCK;
    else if (strcmp(text, "start") == 0)
        request->method = ALIGN_BY_START;
    else if (text_starts_with(text_of(text), "event:") && text[strlen("event:")])
        *request = (AlignRequest){ALIGN_BY_EVENT, text + strlen("event:")};
    else
        return false;
    return true;
}
