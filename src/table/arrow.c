#include "table/arrow.h"

#include "base/bytes.h"

struct ArrowColumn {
    weft_type type;
    size_t rows, null_count;
    Buffer valid;   // a byte for each row, from the first NULL on
    Buffer offsets; // of texts and lists
    Buffer data;    // a bool takes a byte until the array is made
    ArrowColumn *items;
};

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

bool arrow_describe(const ColumnDef *defs, const int *picked, size_t count,
                    struct ArrowSchema *schema) {
    bool ok = start_schema(schema, "+s", "", count);
    for (size_t i = 0; ok && i < count; i++)
        ok = describe_column(&defs[picked[i]], schema->children[i]);
    if (!ok)
        release_schema(schema);
    return ok;
}

bool arrow_builder_init(ArrowBuilder *builder, const ColumnDef *defs, const int *picked,
                        size_t count) {
    *builder = (ArrowBuilder){.columns = calloc(2 * count + 1, sizeof(ArrowColumn))};
    if (!builder->columns)
        return false;
    builder->column_count = count;
    for (size_t i = 0; i < count; i++) {
        ArrowColumn *column = &builder->columns[i], *items = &builder->columns[count + i];
        column->type = items->type = defs[picked[i]].type;
        column->items = defs[picked[i]].is_list ? items : NULL;
    }
    return true;
}

void arrow_builder_free(ArrowBuilder *builder) {
    for (size_t i = 0; i < 2 * builder->column_count; i++) {
        buffer_free(&builder->columns[i].valid);
        buffer_free(&builder->columns[i].offsets);
        buffer_free(&builder->columns[i].data);
    }
    free(builder->columns);
    *builder = (ArrowBuilder){0};
}

// `size` more bytes for the caller to fill, or NULL.
static void *extend(Buffer *buffer, size_t size) {
    char *room = buffer_reserve(buffer, size);
    buffer->size += room ? size : 0;
    return room;
}

static bool add_validity(ArrowColumn *to, const uint8_t *valid, size_t count) {
    if (!to->null_count && !memchr(valid, 0, count))
        return true;
    buffer_repeat(&to->valid, 1, to->rows - to->valid.size);
    buffer_add(&to->valid, valid, count);
    size_t present = 0;
    for (size_t row = 0; row < count; row++)
        present += valid[row];
    to->null_count += count - present;
    return !to->valid.failed;
}

// Where the ends of `count` more rows go, or NULL.
static int32_t *extend_offsets(ArrowColumn *to, size_t count) {
    if (!to->offsets.size)
        buffer_repeat(&to->offsets, 0, sizeof(int32_t));
    return extend(&to->offsets, count * sizeof(int32_t));
}

static bool add_texts(ArrowColumn *to, const Column *from, size_t count) {
    size_t start = to->data.size, end = start;
    int32_t *ends = extend_offsets(to, count);
    for (size_t row = 0; ends && row < count; row++) {
        end += from->valid[row] ? from->texts[row].size : 0;
        ends[row] = (int32_t)end;
    }
    char *bytes = ends && end <= INT32_MAX ? extend(&to->data, end - start) : NULL;
    for (size_t row = 0; bytes && row < count; row++) {
        weft_text text = from->valid[row] ? from->texts[row] : (weft_text){"", 0};
        copy_noting_ascii(bytes, text.data, text.size);
        bytes += text.size;
    }
    return bytes != NULL;
}

static bool add_numbers(ArrowColumn *to, const Column *from, size_t count) {
    size_t width = type_width(to->type);
    uint8_t *data = extend(&to->data, count * width);
    if (data)
        narrow_values(from->values, count, width, data);
    for (size_t row = 0; data && to->type == WEFT_TYPE_BOOL && row < count; row++)
        data[row] &= 1;
    return data != NULL;
}

static bool add_rows(ArrowColumn *to, const Column *from, size_t count);

static bool add_lists(ArrowColumn *to, const Column *from, size_t count) {
    size_t end = to->items->rows;
    int32_t *ends = extend_offsets(to, count);
    for (size_t row = 0; ends && row < count; row++) {
        end += from->valid[row] ? from->values[row].list.count : 0;
        ends[row] = (int32_t)end;
    }
    return ends && end <= INT32_MAX &&
           (end == to->items->rows || add_rows(to->items, from->items, end - to->items->rows));
}

static bool add_rows(ArrowColumn *to, const Column *from, size_t count) {
    bool ok = add_validity(to, from->valid, count) &&
              (to->items                ? add_lists
               : type_is_text(to->type) ? add_texts
                                        : add_numbers)(to, from, count);
    to->rows += count;
    return ok;
}

// Once an array has outgrown a few batches, it gets room for all its rows at their mean size, so
// that it is not moved again. Room that is never written costs no memory.
static bool make_room(ArrowBuilder *builder) {
    size_t times = MIN(ARROW_ARRAY_ROWS / builder->rows, ARROW_ARRAY_BYTES / (builder->bytes + 1));
    bool ok = true;
    for (size_t i = 0; ok && i < 2 * builder->column_count; i++) {
        ArrowColumn *column = &builder->columns[i];
        ok = buffer_reserve(&column->data, column->data.size * times) &&
             buffer_reserve(&column->offsets, column->offsets.size * times);
    }
    builder->has_room = true;
    return ok;
}

bool arrow_builder_add(ArrowBuilder *builder, const Batch *batch) {
    bool ok = builder->has_room || builder->rows < 2 * (size_t)BATCH_ROWS || make_room(builder);
    for (size_t i = 0; ok && i < builder->column_count; i++)
        ok = add_rows(&builder->columns[i], &batch->columns[i], batch->rows);
    builder->rows += batch->rows;
    builder->bytes = 0;
    for (size_t i = 0; i < 2 * builder->column_count; i++)
        builder->bytes += builder->columns[i].data.size + builder->columns[i].offsets.size;
    return ok;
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

static bool move_buffer(Buffer *buffer, struct ArrowArray *array) {
    bool ok = buffer_reserve(buffer, 0) != NULL;
    array->buffers[array->n_buffers++] = buffer->data;
    *buffer = (Buffer){0};
    return ok;
}

static bool move_as_bits(Buffer *flags, struct ArrowArray *array) {
    size_t count = flags->size;
    buffer_repeat(flags, 0, 64); // pack_bits reads whole groups
    void *bits = flags->failed ? NULL : malloc(count / 8 + sizeof(uint64_t));
    if (bits)
        pack_bits((const uint8_t *)flags->data, count, bits);
    array->buffers[array->n_buffers++] = bits;
    flags->size = 0;
    return bits != NULL;
}

static bool move_column(ArrowColumn *column, struct ArrowArray *array) {
    if (!start_array(array, column->rows, column->items ? 1 : 0))
        return false;
    array->null_count = (int64_t)column->null_count;
    array->n_buffers = !column->null_count; // then it needs no validity buffer
    column->rows = column->null_count = 0;
    if (array->null_count && !move_as_bits(&column->valid, array))
        return false;
    if ((column->items || type_is_text(column->type)) &&
        !(extend_offsets(column, 0) && move_buffer(&column->offsets, array)))
        return false;
    if (column->items)
        return move_column(column->items, array->children[0]);
    return (column->type == WEFT_TYPE_BOOL ? move_as_bits : move_buffer)(&column->data, array);
}

bool arrow_builder_finish(ArrowBuilder *builder, struct ArrowArray *array) {
    bool ok = start_array(array, builder->rows, builder->column_count);
    array->n_buffers = ok; // a struct has only a validity buffer, and this one needs none
    for (size_t i = 0; ok && i < builder->column_count; i++)
        ok = move_column(&builder->columns[i], array->children[i]);
    builder->rows = builder->bytes = 0;
    builder->has_room = false;
    if (!ok)
        release_array(array);
    return ok;
}
