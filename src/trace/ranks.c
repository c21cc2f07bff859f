#include "trace/ranks.h"

#include "base/number.h"
#include "io/folder.h"
#include "trace/archive.h"
#include "trace/left_out.h"
#include "trace/search.h"

// Above all others if the trace has not stated one on opening.
static uint64_t rank_of(const Trace *trace) {
    uint64_t rank;
    for (size_t i = 0; i < trace->facts.count; i++)
        if (strcmp(trace->facts.items[i].name, "rank") == 0 &&
            parse_digits(text_of(trace->facts.items[i].value), 10, &rank))
            return rank;
    return UINT64_MAX;
}

static int compare_ranks(const void *left, const void *right) {
    const Trace *a = *(Trace *const *)left, *b = *(Trace *const *)right;
    int order = COMPARE(rank_of(a), rank_of(b));
    return order ? order : strverscmp(a->path, b->path);
}

// Puts what was found in order, and logs what was passed over: in `archive` if the search was of
// one, and otherwise beside the first trace.
static bool conclude(Search *search, const char *path, Trace *archive, weft_error *error) {
    if (!search_drop_own_outputs(search, error))
        return false;
    if (!search->found.count)
        return fail(error, WEFT_ERROR_FORMAT, "%s is %s that holds no trace%s%s", path,
                    archive ? "an archive" : "a folder", search->skipped.count ? ": " : "",
                    search->skipped.count ? search->skipped.items[0].reason : "");
    vec_sort(&search->found, compare_ranks);
    Trace *keeper = archive ? archive : search->found.items[0];
    ProblemLog *log = archive ? &keeper->found_once : &keeper->found_beside;
    return left_out_report(search, path, keeper, log, error);
}

static bool open_by_unpacking(Search *search, Trace *archive, weft_error *error) {
    if (!search_archive(search, archive, search->opening->extra, error) ||
        !conclude(search, archive->path, archive, error))
        return false;
    for (size_t i = 0; i < search->found.count; i++) {
        const char *member = search->found.items[i]->path + strlen(archive->path);
        if (!trace_add_fact(archive, "member", arena_string(&archive->arena, member), error))
            return false;
    }
    archive_save_contents(archive);
    return true;
}

// A member that has no index of its own has the archive unpacked after all.
static bool open_by_index(Search *search, Trace *archive, weft_error *error) {
    if (!trace_survey(archive, error))
        return false;
    for (size_t i = 0; i < archive->facts.count; i++) {
        const char *path =
            arena_printf(&search->arena, "%s%s", archive->path, archive->facts.items[i].value);
        if (!path)
            return fail_memory(error);
        if (!search_add_trace(search, path, search->opening->extra, error))
            return false;
    }
    return search->found.count ||
           fail(error, WEFT_ERROR_FORMAT, "%s is an archive that holds no trace", archive->path);
}

static bool open_archive(Search *search, Trace *archive, weft_error *error) {
    bool has_index = archive->format != &ARCHIVE_FORMAT;
    if (!(has_index ? open_by_index : open_by_unpacking)(search, archive, error))
        return false;
    Trace *first = search->found.items[0];
    Problems problems = {0};
    bool ok = trace_own_problems(archive, &problems) || fail_memory(error);
    for (size_t i = 0; ok && i < problems.count; i++)
        ok = trace_copy_problem(first, &first->found_beside, &problems.items[i], error);
    vec_free(&problems);
    return ok;
}

static bool open_path(Search *search, const char *path, weft_error *error) {
    const Opening *opening = search->opening;
    if (strcmp(path, "-") != 0 && is_folder(path) &&
        !folder_may_be_trace(path, opening->options, opening->extra))
        return search_folder(search, path, error) && conclude(search, path, NULL, error);
    if (!search_add_trace(search, path, opening->extra, error))
        return false;
    Trace *trace = search->found.items[0];
    if (!trace_is_archive(trace))
        return true;
    search->found.count = 0; // its members take its place
    bool ok = open_archive(search, trace, error);
    weft_trace_close(trace);
    return ok;
}

bool traces_open(const Opening *opening, const char *path, Traces *traces, weft_error *error) {
    Search search = {.opening = opening};
    Mount *around;
    bool ok = mount_enter_latest(&path, &search.arena, opening->progress, &around, error) &&
              open_path(&search, path, error);
    if (!ok)
        left_out_explain_failure(&search, error);
    for (size_t i = 0; i < search.found.count; i++) {
        ok = ok && (vec_push(traces, search.found.items[i]) || fail_memory(error));
        if (!ok)
            weft_trace_close(search.found.items[i]);
    }
    search_free(&search);
    mount_close(around);
    return ok;
}

void traces_close(Traces *traces) {
    for (size_t i = 0; i < traces->count; i++)
        weft_trace_close(traces->items[i]);
    vec_free(traces);
}

Trace *trace_open_single(const char *path, const weft_options *options, const Format *extra,
                         Progress *progress, weft_error *error) {
    if (is_folder(path))
        return trace_open(path, options, extra, progress, error);
    Traces traces = {0};
    bool ok = traces_open(&(Opening){trace_open, options, extra, progress}, path, &traces, error);
    if (ok && traces.count > 1)
        ok = fail(error, WEFT_ERROR_FORMAT, "%s holds %zu traces; name one, such as %s", path,
                  traces.count, traces.items[0]->path);
    Trace *single = ok && traces.count ? traces.items[--traces.count] : NULL;
    traces_close(&traces);
    return single;
}
