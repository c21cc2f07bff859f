#include <Python.h>

#include "job.h"

#include "base/clock.h"

#define TICK_NS 20000000

typedef struct Running {
    Job *job;
    pthread_t thread;
    bool succeeded;
} Running;

static void *do_work(void *argument) {
    Running *running = argument;
    running->succeeded = running->job->work(running->job->context, &running->job->error);
    return NULL;
}

static bool ends_within_a_tick(pthread_t thread) {
    int64_t until = clock_ns(CLOCK_REALTIME) + TICK_NS;
    struct timespec deadline = {until / NS_PER_SECOND, until % NS_PER_SECOND};
    return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

static bool handler_raises(PyThreadState *state) {
    PyEval_RestoreThread(state);
    bool raised = PyErr_CheckSignals() < 0;
    PyEval_SaveThread();
    return raised;
}

// The work gets a thread of its own, since DuckDB and a survey may not return for minutes, and
// only the main thread can run signal handlers. `main_state` is NULL on any other.
static bool supervise(Job *job, PyThreadState *main_state) {
    Running running = {.job = job};
    if (!session_is_usable(job->session, &job->error))
        return false;
    if (pthread_create(&running.thread, NULL, do_work, &running) != 0)
        return fail(&job->error, WEFT_ERROR_MEMORY, "cannot start a thread");
    bool is_interrupted = false;
    while (!ends_within_a_tick(running.thread)) {
        if (!is_interrupted && main_state && handler_raises(main_state)) {
            is_interrupted = true;
            session_begin_interruption(job->session);
        }
        if (job->interrupt && (is_interrupted || job->session->is_closed))
            job->interrupt(job->context);
    }
    if (!is_interrupted)
        return session_is_usable(job->session, &job->error) && running.succeeded;
    session_end_interruption(job->session);
    return fail(&job->error, WEFT_ERROR_CANCELLED, "interrupted");
}

bool job_run(Job *job) {
    PyThreadState *state = PyEval_SaveThread();
    bool ok = supervise(job, gettid() == getpid() ? state : NULL);
    PyEval_RestoreThread(state);
    return ok;
}

bool job_run_outside_python(Job *job) {
    return supervise(job, NULL);
}
