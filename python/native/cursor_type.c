// weft._native.Cursor.
#include "binding.h"

#define STREAM_CAPSULE "arrow_array_stream"
#define SCHEMA_CAPSULE "arrow_schema"

typedef struct CursorObject {
    PyObject base;
    Cursor *cursor;
} CursorObject;

static Cursor *cursor_of(PyObject *self) {
    return ((CursorObject *)self)->cursor;
}

PyObject *wrap_cursor(Cursor *cursor) {
    PyObject *self = PyType_GenericAlloc(cursor_type, 0);
    if (self)
        ((CursorObject *)self)->cursor = cursor;
    else
        cursor_release(cursor);
    return self;
}

static void destroy(PyObject *self) {
    cursor_release(cursor_of(self));
    free_object(self);
}

static PyObject *fetch(PyObject *self, PyObject *all) {
    Cursor *cursor = cursor_of(self);
    if (!fetch_as_job(cursor, all == Py_True, job_run))
        return raise_error(&cursor->failure);
    return PyLong_FromSize_t(cursor->arrays.count - cursor->taken);
}

static void destroy_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (stream->release)
        stream->release(stream);
    free(stream);
}

static PyObject *stream_capsule(PyObject *self, PyObject *unused) {
    (void)unused;
    struct ArrowArrayStream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(stream, STREAM_CAPSULE, destroy_stream);
    if (capsule)
        export_stream(cursor_of(self), stream);
    else
        free(stream);
    return capsule;
}

static void destroy_schema(PyObject *capsule) {
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, SCHEMA_CAPSULE);
    if (schema->release)
        schema->release(schema);
    free(schema);
}

static PyObject *schema_capsule(PyObject *self, PyObject *unused) {
    (void)unused;
    struct ArrowSchema *schema = calloc(1, sizeof *schema);
    if (!schema)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(schema, SCHEMA_CAPSULE, destroy_schema);
    weft_error error;
    if (!capsule)
        free(schema);
    if (!capsule || cursor_schema(cursor_of(self), schema, &error))
        return capsule;
    Py_DECREF(capsule);
    return raise_error(&error);
}

static PyObject *column_names(PyObject *self, PyObject *unused) {
    (void)unused;
    struct ArrowSchema schema;
    weft_error error;
    if (!cursor_schema(cursor_of(self), &schema, &error))
        return raise_error(&error);
    PyObject *names = PyList_New(0);
    for (int64_t i = 0; names && i < schema.n_children; i++)
        if (!append_new(names, PyUnicode_FromString(schema.children[i]->name)))
            Py_CLEAR(names);
    schema.release(&schema);
    return names;
}

static PyMethodDef METHODS[] = {
    {"fetch", fetch, METH_O, NULL},
    {"stream", stream_capsule, METH_NOARGS, NULL},
    {"schema", schema_capsule, METH_NOARGS, NULL},
    {"columns", column_names, METH_NOARGS, NULL},
    {0},
};

PyType_Spec CURSOR_SPEC = {
    .name = "weft._native.Cursor",
    .basicsize = sizeof(CursorObject),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = (PyType_Slot[]){{Py_tp_dealloc, destroy}, {Py_tp_methods, METHODS}, {0}},
};
