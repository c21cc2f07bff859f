#include "extension/session.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "io/fingerprint.h"
#include "model/alignment.h"
#include "query/engine.h"
#include "query/open_input.h"
#include "query/settings.h"
#include "trace/indexed.h"
#include "trace/problem_text.h"

#define KEPT_SESSIONS 4

struct Sessions {
    atomic_size_t references;
    pthread_mutex_t lock;
    Session *kept[KEPT_SESSIONS]; // the one used last comes first; unused places are NULL
};

static _Atomic pid_t loading_process;

// A host may exit without closing its database. A forked child must leave its parent's folders.
__attribute__((destructor)) static void remove_spills(void) {
    if (loading_process == getpid())
        engines_remove_spills();
}

Sessions *sessions_create(void) {
    if (!loading_process)
        loading_process = getpid();
    Sessions *sessions = malloc(sizeof *sessions);
    if (sessions)
        *sessions = (Sessions){.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    return sessions;
}

Sessions *sessions_retain(Sessions *sessions) {
    sessions->references++;
    return sessions;
}

void sessions_release(void *data) {
    Sessions *sessions = data;
    if (--sessions->references)
        return;
    for (size_t i = 0; i < KEPT_SESSIONS; i++)
        session_release(sessions->kept[i]);
    free(sessions);
}

// A number that changes when one of the files is written, replaced, made or removed.
static uint64_t version_of(const Strings *paths, bool descends) {
    Fingerprint print = {0};
    for (size_t i = 0; i < paths->count; i++)
        fingerprint_add(&print, paths->items[i], descends);
    return print.hash;
}

static bool add_file(Session *session, const char *path) {
    const char *kept = arena_string(&session->catalog.arena, path);
    return kept && vec_push(&session->files, kept);
}

static bool note_files(Session *session) {
    bool ok = true;
    for (size_t t = 0; ok && t < session->catalog.traces.count; t++) {
        const Trace *trace = session->catalog.traces.items[t];
        ok = add_file(session, trace->path);
        for (size_t i = 0; ok && i < trace->files.count; i++)
            ok = add_file(session, trace->files.items[i]);
        for (size_t i = 0; ok && i < map_count(&trace->side_files.paths); i++)
            ok = add_file(session, map_key(&trace->side_files.paths, i).data);
    }
    session->files_version = version_of(&session->files, false);
    return ok;
}

static bool are_same(const Buffer *a, const Buffer *b) {
    return !a->failed && !b->failed && text_compare(buffer_text(a), buffer_text(b)) == 0;
}

static bool is_current(const Session *session, const Request *request) {
    return session->paths_version == version_of(&request->paths, true) &&
           session->files_version == version_of(&session->files, false);
}

static void warn_once(Session *session, weft_text line) {
    bool is_new = true;
    pthread_mutex_lock(&session->lock);
    map_put(&session->warned, line, 0, &is_new);
    pthread_mutex_unlock(&session->lock);
    Buffer shown = {0};
    print_for_terminal(&shown, line);
    if (is_new)
        fprintf(stderr, "weft: warning: %s\n", buffer_string(&shown));
    buffer_free(&shown);
}

static bool open_traces(Session *session, const Request *request, weft_error *error) {
    weft_options options = {
        .size = sizeof options,
        .format = request->format,
        .settings = request->settings.items,
        .setting_count = request->settings.count,
        .threads = request->limits.threads,
    };
    Opening opening = {.open = request->uses_index ? trace_open_indexed : trace_open,
                       .options = &options,
                       .progress = &session->progress};
    Catalog *catalog = &session->catalog;
    bool ok =
        catalog_open_inputs(catalog, request->paths.items, request->paths.count, opening, error);
    SettingUses uses = {0};
    for (size_t i = 0; ok && i < catalog->traces.count; i++)
        ok = settings_note_uses(&uses, catalog->traces.items[i], error);
    ok = ok && settings_check_uses(&uses, error);
    settings_free_uses(&uses);
    return ok && (note_files(session) || fail_memory(error));
}

static bool align(Session *session, const char *method, weft_error *error) {
    Trace **traces = session->catalog.traces.items;
    size_t count = session->catalog.traces.count;
    AlignRequest request = {count > 1 ? ALIGN_WHERE_RELATED : ALIGN_NOT, NULL};
    if (method && !parse_align_request(method, &request))
        return fail(error, WEFT_ERROR_ARGUMENT,
                    "align takes 'none', 'clock', 'start' or 'event:NAME', not '%s'", method);
    if (request.method == ALIGN_NOT)
        return true;
    Alignment *found = calloc(count, sizeof *found);
    bool ok = found ? find_alignments(traces, count, request, found, error) : fail_memory(error);
    for (size_t i = 0; ok && i < count; i++)
        ok = move_trace(traces[i], found[i].offset_ns, found[i].drift, error);
    Buffer note = {0};
    if (ok)
        describe_unrelated(traces, count, found, &note);
    if (note.size) {
        buffer_add_string(&note, "; align := 'start' or align := 'event:NAME' lines them up");
        warn_once(session, buffer_text(&note));
    }
    buffer_free(&note);
    free(found);
    return ok;
}

static bool open_engine(Session *session, EngineLimits limits, weft_error *error) {
    session->engine = engine_open_limited(&session->catalog, limits, error);
    if (!session->engine)
        return false;
    engine_expect_more(session->engine);
    // Some builds of DuckDB keep JSON in an extension. Without it, only SQL that needs it fails.
    duckdb_query(session->engine->connection, "LOAD json", NULL);
    return engine_run(session->engine, "SET enable_external_access = false", NULL, NULL, error);
}

// Takes over the key.
static Session *create_session(const Request *request, Buffer key, weft_error *error) {
    Session *session = key.failed ? NULL : malloc(sizeof *session);
    if (!session) {
        buffer_free(&key);
        return (void)fail_memory(error), NULL;
    }
    *session = (Session){
        .references = 1,
        .ignores_errors = request->ignores_errors,
        .key = key,
        .paths_version = version_of(&request->paths, true),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (open_traces(session, request, error) && align(session, request->align, error) &&
        open_engine(session, request->limits, error))
        return session;
    session_release(session);
    return NULL;
}

// Removes the session with this key from those kept, and gives its reference. NULL if there is
// none.
static Session *take_kept(Sessions *sessions, const Buffer *key) {
    for (size_t i = 0; i < KEPT_SESSIONS; i++) {
        Session *session = sessions->kept[i];
        if (!session || !are_same(&session->key, key))
            continue;
        for (; i + 1 < KEPT_SESSIONS; i++)
            sessions->kept[i] = sessions->kept[i + 1];
        sessions->kept[i] = NULL;
        return session;
    }
    return NULL;
}

// Gives the reference of the session that no longer has a place, or NULL.
static Session *keep(Sessions *sessions, Session *session) {
    Session *oldest = sessions->kept[KEPT_SESSIONS - 1];
    for (size_t i = KEPT_SESSIONS - 1; i > 0; i--)
        sessions->kept[i] = sessions->kept[i - 1];
    sessions->kept[0] = session_retain(session);
    return oldest;
}

Session *session_open(Sessions *sessions, const Request *request, weft_error *error) {
    char folder[PATH_MAX];
    Buffer key = {0};
    request_print_call(&key, request, getcwd(folder, sizeof folder) ? folder : "");

    pthread_mutex_lock(&sessions->lock);
    Session *session = take_kept(sessions, &key);
    pthread_mutex_unlock(&sessions->lock);
    if (session && is_current(session, request)) {
        buffer_free(&key);
    } else {
        session_release(session);
        session = create_session(request, key, error);
    }
    if (!session)
        return NULL;
    pthread_mutex_lock(&sessions->lock);
    Session *oldest = keep(sessions, session);
    pthread_mutex_unlock(&sessions->lock);
    session_release(oldest);
    return session;
}

Session *session_retain(Session *session) {
    session->references++;
    return session;
}

void session_release(Session *session) {
    if (!session || --session->references)
        return;
    engine_close(session->engine);
    traces_close(&session->catalog.traces);
    catalog_free(&session->catalog);
    vec_free(&session->files);
    buffer_free(&session->key);
    map_free(&session->warned);
    free(session);
}

static bool list_problems(Session *session, Problems *problems, weft_error *error) {
    for (size_t i = 0; i < session->catalog.traces.count; i++)
        if (!trace_problems(session->catalog.traces.items[i], problems, error))
            return false;
    return true;
}

void session_warn(Session *session) {
    Problems problems = {0};
    weft_error error;
    if (!list_problems(session, &problems, &error))
        warn_once(session, text_of(error.message));
    Buffer line = {0};
    for (size_t i = 0; i < problems.count; i++) {
        line.size = 0;
        print_problem_place(&line, &problems.items[i]);
        warn_once(session, buffer_text(&line));
    }
    buffer_free(&line);
    vec_free(&problems);
}

// DuckDB gives an extension no way to warn, and many of its clients show no standard error.
bool session_check(Session *session, weft_error *error) {
    if (session->ignores_errors)
        return true;
    Problems problems = {0};
    bool ok = list_problems(session, &problems, error);
    const Problem *worst = NULL;
    for (size_t i = 0; ok && i < problems.count; i++)
        if (problems.items[i].kind->severity < (worst ? worst->kind->severity : SEVERITY_WARNING))
            worst = &problems.items[i];
    if (worst) {
        Buffer line = {0};
        print_problem_place(&line, worst);
        ok = fail(error, WEFT_ERROR_FORMAT,
                  "%s\nThe trace is damaged or has lost data. Its table 'problem' lists how, and "
                  "ignore_errors := true reads every whole record.",
                  buffer_string(&line));
        buffer_free(&line);
    }
    vec_free(&problems);
    return ok;
}
