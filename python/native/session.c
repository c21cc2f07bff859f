#include "session.h"

#include <unistd.h>

#include "model/tables.h"
#include "trace/ranks.h"

Session *session_create(EngineLimits limits) {
    Session *session = malloc(sizeof *session);
    if (!session)
        return NULL;
    *session = (Session){
        .references = 1,
        .process = getpid(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .engine_lock = PTHREAD_MUTEX_INITIALIZER,
        .run_lock = PTHREAD_MUTEX_INITIALIZER,
        .limits = limits,
    };
    return session;
}

Session *session_retain(Session *session) {
    session->references++;
    return session;
}

bool session_is_inherited(const Session *session) {
    return session->process != getpid();
}

void session_release(Session *session) {
    if (!session || --session->references || session_is_inherited(session))
        return;
    engine_close(session->engine);
    traces_close(&session->catalog.traces);
    catalog_free(&session->engine_catalog);
    catalog_free(&session->catalog);
    map_free(&session->told);
    buffer_free(&session->unrelated_clocks);
    free(session);
}

void session_close(Session *session) {
    session->is_closed = true;
    if (!session_is_inherited(session))
        session_begin_interruption(session);
}

bool session_is_usable(const Session *session, weft_error *error) {
    if (session_is_inherited(session))
        return fail(error, WEFT_ERROR_ARGUMENT,
                    "the trace was opened before this process was forked; open it again here");
    return !session->is_closed || fail(error, WEFT_ERROR_ARGUMENT, "the trace is closed");
}

void session_begin_interruption(Session *session) {
    pthread_mutex_lock(&session->lock);
    session->interruptions++;
    weft_monitor_cancel(&session->progress);
    pthread_mutex_unlock(&session->lock);
}

void session_end_interruption(Session *session) {
    pthread_mutex_lock(&session->lock);
    if (!--session->interruptions)
        weft_monitor_resume(&session->progress);
    pthread_mutex_unlock(&session->lock);
}

static Engine *open_engine(Session *session, weft_error *error) {
    catalog_free(&session->engine_catalog);
    if (!catalog_add_traces(&session->engine_catalog, &session->catalog))
        return (void)fail_memory(error), NULL;
    Engine *engine = engine_open_limited(&session->engine_catalog, session->limits, error);
    if (engine && session->expects_more)
        engine_expect_more(engine);
    return engine;
}

Engine *session_engine(Session *session, weft_error *error) {
    pthread_mutex_lock(&session->engine_lock);
    Engine *engine = session->engine ? session->engine : open_engine(session, error);
    session->engine = engine;
    pthread_mutex_unlock(&session->engine_lock);
    return engine;
}

// A statement that returns rows does its work only as they are read.
static bool discard_rows(void *unused, Result *result, weft_error *error) {
    (void)unused;
    const Batch *batch;
    bool ok;
    do
        ok = result_next(result, &batch, error);
    while (ok && batch);
    return ok;
}

bool session_execute(Session *session, const char *sql, CopyRules rules, weft_error *error) {
    Engine *engine = session_engine(session, error);
    pthread_mutex_lock(&session->run_lock);
    if (engine)
        engine_set_copy_rules(engine, rules);
    bool ok = engine && engine_run(engine, sql, discard_rows, NULL, error);
    pthread_mutex_unlock(&session->run_lock);
    return ok;
}

bool session_survey(Session *session, weft_error *error) {
    for (size_t i = 0; i < session->catalog.traces.count; i++)
        if (!survey_with_launches(session->catalog.traces.items[i], error))
            return false;
    return true;
}

// If memory runs out, a problem is told again rather than never.
static bool is_untold(Session *session, const Problem *problem) {
    const uint64_t key[] = {(uintptr_t)problem->kind, (uintptr_t)problem->file,
                            (uint64_t)problem->offset, problem->count,
                            hash_bytes(text_of(problem->message))};
    bool is_new = true;
    pthread_mutex_lock(&session->lock);
    map_put(&session->told, KEY_OF(key), 0, &is_new);
    pthread_mutex_unlock(&session->lock);
    return is_new;
}

bool catalog_problems(const Catalog *catalog, FoundProblems *list, weft_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < catalog->traces.count; i++) {
        Trace *trace = catalog->traces.items[i];
        Problems problems = {0};
        ok = trace_problems(trace, &problems, error);
        for (size_t p = 0; ok && p < problems.count; p++)
            ok = vec_push(list, (FoundProblem){problems.items[p], trace->id}) || fail_memory(error);
        vec_free(&problems);
    }
    return ok;
}

bool session_problems(Session *session, bool only_untold, FoundProblems *list, weft_error *error) {
    if (!catalog_problems(&session->catalog, list, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!only_untold || is_untold(session, &list->items[i].problem))
            list->items[kept++] = list->items[i];
    list->count = kept;
    return true;
}
