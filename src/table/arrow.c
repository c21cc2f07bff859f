// Scans as Arrow C streams. Each array is a copy, which owns its buffers.

#include <errno.h>
#include <weft/arrow.h>

#include "table/reader.h"

typedef struct Stream {
    Reader *reader;
    weft_error error;
} Stream;

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
        free(schema->children[i]);
    }
    free(schema->children);
    free(schema->private_data);
    schema->release = NULL;
}

static bool start_schema(struct ArrowSchema *schema, const char *format, const char *name,
                         size_t children) {
    char *copy = strdup(name);
    *schema = (struct ArrowSchema){
        .format = format,
        .name = copy,
        .flags = ARROW_FLAG_NULLABLE,
        .children = calloc(children + 1, sizeof(struct ArrowSchema *)),
        .release = release_schema,
        .private_data = copy,
    };
    for (; schema->children && (size_t)schema->n_children < children; schema->n_children++) {
        schema->children[schema->n_children] = calloc(1, sizeof *schema);
        if (!schema->children[schema->n_children])
            return false;
    }
    return copy && schema->children;
}

static bool describe_column(const ColumnDef *def, struct ArrowSchema *schema) {
    static const char *const formats[] = {
        [WEFT_TYPE_BOOL] = "b",   [WEFT_TYPE_INT32] = "i",  [WEFT_TYPE_INT64] = "l",
        [WEFT_TYPE_UINT32] = "I", [WEFT_TYPE_UINT64] = "L", [WEFT_TYPE_DOUBLE] = "g",
        [WEFT_TYPE_TEXT] = "u",   [WEFT_TYPE_JSON] = "u",   [WEFT_TYPE_BLOB] = "z",
    };
    if (!def->is_list)
        return start_schema(schema, formats[def->type], def->name, 0);
    return start_schema(schema, "+l", def->name, 1) &&
           start_schema(schema->children[0], formats[def->type], "item", 0);
}

static int stream_schema(struct ArrowArrayStream *self, struct ArrowSchema *schema) {
    Stream *stream = self->private_data;
    if (!stream)
        return ENOMEM;
    const Scan *scan = reader_scan(stream->reader);
    bool ok = start_schema(schema, "+s", "", scan->picked_count);
    for (size_t i = 0; ok && i < scan->picked_count; i++)
        ok = describe_column(&scan->table->columns[scan->picked[i]], schema->children[i]);
    if (ok)
        return 0;
    release_schema(schema);
    (void)fail_memory(&stream->error);
    return ENOMEM;
}

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
        free(array->children[i]);
    }
    for (int64_t i = 0; i < array->n_buffers; i++)
        free((void *)array->buffers[i]);
    free(array->children);
    free(array->buffers);
    array->release = NULL;
}

static bool start_array(struct ArrowArray *array, size_t rows, size_t children) {
    *array = (struct ArrowArray){
        .length = (int64_t)rows,
        .buffers = calloc(3, sizeof(void *)),
        .children = calloc(children + 1, sizeof(struct ArrowArray *)),
        .release = release_array,
    };
    for (; array->children && (size_t)array->n_children < children; array->n_children++) {
        array->children[array->n_children] = calloc(1, sizeof *array);
        if (!array->children[array->n_children])
            return false;
    }
    return array->buffers && array->children;
}

static void *add_buffer(struct ArrowArray *array, size_t size) {
    void *buffer = calloc(1, size + sizeof(uint64_t));
    array->buffers[array->n_buffers++] = buffer;
    return buffer;
}

static bool export_texts(const Column *column, size_t rows, struct ArrowArray *array) {
    size_t total = 0;
    for (size_t row = 0; row < rows; row++)
        total += column->valid[row] ? column->texts[row].size : 0;
    int32_t *offsets = add_buffer(array, (rows + 1) * sizeof *offsets);
    char *bytes = total <= INT32_MAX ? add_buffer(array, total) : NULL;
    for (size_t row = 0; offsets && bytes && row < rows; row++) {
        weft_text text = column->valid[row] ? column->texts[row] : text_of("");
        memcpy(bytes + offsets[row], text.data, text.size);
        offsets[row + 1] = offsets[row] + (int32_t)text.size;
    }
    return offsets && bytes;
}

static bool export_numbers(const Column *column, size_t rows, struct ArrowArray *array) {
    size_t width = type_width(column->def->type);
    uint8_t *data = add_buffer(array, rows * width);
    if (data && column->def->type != WEFT_TYPE_BOOL)
        narrow_values(column->values, rows, width, data);
    for (size_t row = 0; data && column->def->type == WEFT_TYPE_BOOL && row < rows; row++)
        data[row / 8] |= (uint8_t)((column->values[row].u & 1) << row % 8);
    return data != NULL;
}

static bool export_column(const Column *column, size_t rows, struct ArrowArray *array) {
    void *validity =
        start_array(array, rows, column->items ? 1 : 0) ? add_buffer(array, rows / 8) : NULL;
    if (!validity)
        return false;
    pack_bits(column->valid, rows, validity);
    for (size_t row = 0; row < rows; row++)
        array->null_count += !column->valid[row];
    if (!column->items)
        return (type_is_text(column->def->type) ? export_texts : export_numbers)(column, rows,
                                                                                 array);
    int32_t *offsets = add_buffer(array, (rows + 1) * sizeof *offsets);
    for (size_t row = 0; offsets && row < rows; row++)
        offsets[row + 1] =
            offsets[row] + (column->valid[row] ? (int32_t)column->values[row].list.count : 0);
    return offsets && export_column(column->items, column->items->count, array->children[0]);
}

static int stream_next(struct ArrowArrayStream *self, struct ArrowArray *array) {
    Stream *stream = self->private_data;
    const Batch *batch;
    array->release = NULL;
    if (!stream)
        return ENOMEM;
    if (!reader_next(stream->reader, &batch, &stream->error))
        return stream->error.status == WEFT_ERROR_MEMORY ? ENOMEM : EIO;
    if (!batch)
        return 0;
    bool ok = start_array(array, batch->rows, batch->column_count);
    array->n_buffers = ok; // a struct has only a validity buffer, and this one needs none
    for (size_t i = 0; ok && i < batch->column_count; i++)
        ok = export_column(&batch->columns[i], batch->rows, array->children[i]);
    if (ok)
        return 0;
    release_array(array);
    (void)fail_memory(&stream->error);
    return ENOMEM;
}

static const char *stream_error(struct ArrowArrayStream *self) {
    const Stream *stream = self->private_data;
    return stream ? stream->error.message : "out of memory";
}

static void stream_release(struct ArrowArrayStream *self) {
    Stream *stream = self->private_data;
    if (stream)
        reader_close(stream->reader);
    free(stream);
    self->release = NULL;
}

void weft_scan_export(weft_scan *scan, struct ArrowArrayStream *stream) {
    // Without memory the stream is still made, and reports that when it is read.
    Stream *state = calloc(1, sizeof *state);
    if (state)
        state->reader = scan;
    else
        reader_close(scan);
    *stream =
        (struct ArrowArrayStream){stream_schema, stream_next, stream_error, stream_release, state};
}
