// A cursor as an Arrow C stream. Its consumer may be any library, on any thread.
#include "binding.h"

typedef struct Fetch {
    Cursor *cursor;
    bool all;
} Fetch;

static bool do_fetch(void *context, weft_error *error) {
    const Fetch *fetch = context;
    return cursor_fetch(fetch->cursor, fetch->all, error);
}

static void interrupt_fetch(void *context) {
    cursor_interrupt(((const Fetch *)context)->cursor);
}

bool fetch_as_job(Cursor *cursor, bool all, bool (*run)(Job *)) {
    Job job = {cursor->session, do_fetch, interrupt_fetch, &(Fetch){cursor, all}, {0}};
    if (!cursor->failure.status && !run(&job))
        cursor->failure = job.error;
    return !cursor->failure.status;
}

// Clears the exception that is set, and returns it.
static PyObject *take_exception(void) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return exception;
}

static int raise_now(void *exception) {
    PyErr_SetObject((PyObject *)Py_TYPE((PyObject *)exception), exception);
    Py_DECREF((PyObject *)exception);
    return -1;
}

// A stream can report only text, which its consumer raises as an ordinary error. Ctrl-C must not
// pass for one, so Python is told to raise it as soon as it runs again.
static void raise_later(void) {
    PyObject *exception = take_exception();
    if (Py_AddPendingCall(raise_now, exception) < 0)
        Py_DECREF(exception);
}

static void fetch_more(Cursor *cursor) {
    if (!PyGILState_GetThisThreadState()) {
        fetch_as_job(cursor, false, job_run_outside_python);
        return;
    }
    // Some consumers keep the GIL while they wait, and this frees it either way.
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!fetch_as_job(cursor, false, job_run) && PyErr_Occurred())
        raise_later();
    PyGILState_Release(gil);
}

static void fail_with_exception(weft_error *error) {
    PyObject *exception = take_exception(), *text = PyObject_Str(exception);
    const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    error_set(error, WEFT_ERROR_FORMAT, "%s", message ? message : "the trace has problems");
    PyErr_Clear();
    Py_XDECREF(text);
    Py_DECREF(exception);
}

static void tell_problems(Cursor *cursor) {
    FoundProblems problems = {0};
    if (session_problems(cursor->session, true, &problems, &cursor->failure) && problems.count &&
        Py_IsInitialized()) {
        PyGILState_STATE gil = PyGILState_Ensure();
        if (!warn_of(&problems))
            fail_with_exception(&cursor->failure);
        PyGILState_Release(gil);
    }
    vec_free(&problems);
}

static int error_number(const Cursor *cursor) {
    return cursor->failure.status == WEFT_ERROR_MEMORY ? ENOMEM : cursor->failure.status ? EIO : 0;
}

static bool is_readable(Cursor *cursor) {
    return !cursor->failure.status && session_is_usable(cursor->session, &cursor->failure);
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    Cursor *cursor = stream->private_data;
    if (is_readable(cursor))
        cursor_schema(cursor, schema, &cursor->failure);
    return error_number(cursor);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    Cursor *cursor = stream->private_data;
    array->release = NULL;
    if (is_readable(cursor) && !cursor->arrays.count && !cursor->has_ended)
        fetch_more(cursor);
    if (!cursor->failure.status && !cursor_take(cursor, array))
        tell_problems(cursor);
    return error_number(cursor);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    return ((const Cursor *)stream->private_data)->failure.message;
}

static void release(struct ArrowArrayStream *stream) {
    cursor_release(stream->private_data);
    stream->release = NULL;
}

void export_stream(Cursor *cursor, struct ArrowArrayStream *stream) {
    cursor->references++;
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, cursor};
}
