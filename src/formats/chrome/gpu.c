// The gpu_call and gpu_op tables, from the events of Kineto (PyTorch) and XLA (JAX, TensorFlow).
#include "base/number.h"
#include "formats/chrome/walk.h"

static bool put_id(Walker *walker, Batch *batch, int column, int64_t id, weft_error *error) {
    if (!batch->wanted[column])
        return true;
    if (id_is_hashed(id) && !walk_needs_survey(walker, error))
        return false;
    put_int(batch, column, numbered_id(walker->chrome, id));
    return true;
}

static Step put_call(Worker *worker, const Item *item, Batch *batch, weft_error *error) {
    Walker *walker = worker->own;
    GpuRole role = event_role(item);
    if (!role_is_call(role))
        return STEP_END;
    Owner owner = event_owner(item);
    if (!put_id(walker, batch, CALL_PID, owner.pid, error) ||
        !put_id(walker, batch, CALL_TID, owner.tid, error))
        return STEP_FAILED;
    put_int(batch, CALL_TS, item->ts);
    put_known(batch, CALL_DUR, event_duration(item));
    put_string(batch, CALL_API, role == GPU_RUNTIME_CALL ? "runtime" : "driver");
    put_text(batch, CALL_NAME,
             gpu_call_name(value_text(item_field(item, FIELD_NAME), &walker->room)));
    if (batch->wanted[CALL_CORRELATION_ID])
        put_known(batch, CALL_CORRELATION_ID, event_correlation(item));
    if (batch->wanted[CALL_RETURN_VALUE])
        put_known(batch, CALL_RETURN_VALUE,
                  value_int(value_member(item_field(item, FIELD_ARGS), "return value")));
    put_int(batch, CALL_SLICE_ID, item->pos);
    batch->rows++;
    return STEP_END;
}

static Step fill_calls(Worker *worker, Batch *batch, weft_error *error) {
    return walk_fill(worker, batch, put_call, error);
}

const ScanOps CHROME_CALL_OPS = WALK_OPS(walk_start, fill_calls);

// The numbers in a piece of work's args, by their column of gpu_op.
typedef struct Work {
    int64_t numbers[OP_BLOCK_Z + 1];
} Work;

static void read_sizes(weft_text list, int64_t *sizes) {
    Children size = children_of(list);
    for (int axis = 0; axis < 3 && children_next(&size); axis++)
        sizes[axis] = value_int(size.value);
}

// As in "regs:32 grid:8,1,1 block:128,1,1".
static void read_xla_details(weft_text details, Work *work) {
    for (weft_text rest = value_unquoted(details); rest.size;) {
        weft_text values = text_split(&rest, ' '), name = text_split(&values, ':');
        if (text_is(name, "size") || text_is(name, "num_bytes"))
            work->numbers[OP_BYTES] = value_int(values);
        int first = text_is(name, "grid") ? OP_GRID_X : text_is(name, "block") ? OP_BLOCK_X : 0;
        for (int axis = 0; first && axis < 3 && values.size; axis++)
            work->numbers[first + axis] = value_int(text_split(&values, ','));
    }
}

static int column_of_argument(weft_text name) {
    return text_is(name, "device")                                           ? OP_DEVICE
           : text_is(name, "context")                                        ? OP_CONTEXT
           : text_is(name, "stream")                                         ? OP_STREAM
           : text_is(name, "correlation") || text_is(name, "correlation_id") ? OP_CORRELATION_ID
           : text_is(name, "bytes")                                          ? OP_BYTES
                                                                             : 0;
}

static void read_work(const Item *event, Work *work) {
    for (size_t i = 0; i < COUNT_OF(work->numbers); i++)
        work->numbers[i] = UNKNOWN;
    for (Children arg = children_of(item_field(event, FIELD_ARGS));
         arg.has_keys && children_next(&arg);) {
        weft_text name = value_unquoted(arg.key);
        int column = column_of_argument(name);
        if (column)
            work->numbers[column] = value_int(arg.value);
        else if (text_is(name, "context_id") && text_starts_with(arg.value, "\"$$")) // XLA's
            work->numbers[OP_CONTEXT] = value_int(text_after(value_unquoted(arg.value), 2));
        else if (text_is(name, "grid"))
            read_sizes(arg.value, &work->numbers[OP_GRID_X]);
        else if (text_is(name, "block"))
            read_sizes(arg.value, &work->numbers[OP_BLOCK_X]);
        else if (text_ends_with(name, "_details") && !item_field(event, FIELD_CAT).size)
            read_xla_details(arg.value, work);
    }
}

// XLA names a device's process "/device:GPU:0", perhaps with more before and after.
static int64_t device_of_process(const Chrome *chrome, int64_t pid) {
    const Entity *process =
        entities_find(&chrome->trace->timeline->entities, process_key(numbered_id(chrome, pid)));
    const char *mark = process && process->name ? strstr(process->name, "GPU:") : NULL;
    uint64_t number;
    if (!mark || !parse_digits((weft_text){mark + 4, strspn(mark + 4, "0123456789")}, 10, &number))
        return id_is_hashed(pid) ? UNKNOWN : pid;
    return (int64_t)number;
}

// Work lies in the process of its device and the thread of its stream.
static bool find_place(Walker *walker, const Item *event, Work *work, weft_error *error) {
    int64_t *numbers = work->numbers;
    if (numbers[OP_DEVICE] != UNKNOWN && numbers[OP_STREAM] != UNKNOWN)
        return true;
    Owner owner = event_owner(event);
    if (numbers[OP_STREAM] == UNKNOWN && !id_is_hashed(owner.tid))
        numbers[OP_STREAM] = owner.tid;
    if (numbers[OP_DEVICE] != UNKNOWN)
        return true;
    if (!walk_needs_survey(walker, error))
        return false;
    numbers[OP_DEVICE] = device_of_process(walker->chrome, owner.pid);
    return true;
}

static bool find_size_on_call(Walker *walker, Work *work, weft_error *error) {
    PairCursor *sizes = &walker->sizes;
    if (work->numbers[OP_BYTES] != UNKNOWN)
        return true;
    if (!walk_needs_survey(walker, error) ||
        !pair_file_find(&walker->chrome->call_sizes, sizes, work->numbers[OP_CORRELATION_ID],
                        error))
        return false;
    if (sizes->values.count == 1)
        work->numbers[OP_BYTES] = sizes->values.items[0];
    return true;
}

static bool put_numbers(Walker *walker, const Item *event, GpuRole role, Batch *batch,
                        weft_error *error) {
    bool wanted = false;
    for (int column = OP_DEVICE; column <= OP_BLOCK_Z; column++)
        wanted |= column != OP_COPY_KIND && batch->wanted[column];
    if (!wanted)
        return true;
    Work work;
    read_work(event, &work);
    if (!find_place(walker, event, &work, error) ||
        (role != GPU_KERNEL && batch->wanted[OP_BYTES] && !find_size_on_call(walker, &work, error)))
        return false;
    for (int column = OP_DEVICE; column <= OP_BLOCK_Z; column++)
        put_known(batch, column, work.numbers[column]);
    return true;
}

// From "Memcpy HtoD (Pageable -> Device)", or XLA's "MemcpyH2D".
static void put_copy_kind(weft_text name, Batch *batch) {
    char room[4];
    if (name.size == strlen("MemcpyH2D") && name.data[7] == '2') {
        memcpy(room, (char[]){name.data[6], 't', 'o', name.data[8]}, sizeof room);
        put_text(batch, OP_COPY_KIND, (weft_text){room, sizeof room});
        return;
    }
    if (!text_starts_with(name, "Memcpy "))
        return;
    name = text_after(name, strlen("Memcpy "));
    put_text(batch, OP_COPY_KIND, gpu_copy_kind(text_split(&name, ' '), room));
}

static Step put_op(Worker *worker, const Item *item, Batch *batch, weft_error *error) {
    static const char *const KINDS[] = {
        [GPU_KERNEL] = "kernel", [GPU_MEMCPY] = "memcpy", [GPU_MEMSET] = "memset"};
    Walker *walker = worker->own;
    GpuRole role = event_role(item);
    if (!role_is_work(role))
        return STEP_END;
    if (!put_numbers(walker, item, role, batch, error))
        return STEP_FAILED;
    put_int(batch, OP_TS, item->ts);
    put_known(batch, OP_DUR, event_duration(item));
    put_string(batch, OP_KIND, KINDS[role]);
    if (batch->wanted[OP_NAME])
        put_text(batch, OP_NAME, walk_slice_name(walker, item));
    if (role == GPU_MEMCPY)
        put_copy_kind(value_text(item_field(item, FIELD_NAME), &walker->room), batch);
    put_int(batch, OP_SLICE_ID, item->pos);
    batch->rows++;
    return STEP_END;
}

static Step fill_ops(Worker *worker, Batch *batch, weft_error *error) {
    return walk_fill(worker, batch, put_op, error);
}

const ScanOps CHROME_GPU_OP_OPS = WALK_OPS(walk_start, fill_ops);
