#include "table/pass.h"

#define MAX_RUNNERS 32

typedef struct Pass {
    Scan *scan;
    PartVisitor *visit; // may be NULL
    void *context;
    pthread_mutex_t lock;
    bool has_failed; // a visit
} Pass;

typedef struct Runner {
    Pass *pass;
    pthread_t thread;
    weft_error error;
} Runner;

static bool show_batch(Pass *pass, uint64_t part, const Batch *batch, weft_error *error) {
    if (!pass->visit || !batch->rows)
        return true;
    pthread_mutex_lock(&pass->lock);
    bool ok = !pass->has_failed && pass->visit(pass->context, part, batch, error);
    pass->has_failed = !ok;
    pthread_mutex_unlock(&pass->lock);
    return ok;
}

static void *run_parts(void *argument) {
    Runner *runner = argument;
    Worker worker = {0};
    Batch *batch = scan_create_batch(runner->pass->scan);
    bool ok = batch ? worker_join(&worker, runner->pass->scan, &runner->error)
                    : fail_memory(&runner->error);
    while (ok)
        ok = worker_next(&worker, batch, &runner->error) == STEP_MORE &&
             show_batch(runner->pass, worker.part, batch, &runner->error);
    worker_leave(&worker);
    batch_destroy(batch);
    return NULL;
}

bool table_visit_parts(const Table *table, const int *picked, size_t picked_count,
                       PartVisitor *visit, void *context, weft_error *error) {
    Runner *runners = calloc(MAX_RUNNERS, sizeof *runners);
    if (!runners)
        return fail_memory(error);
    Scan *scan = scan_open(table, picked, picked_count, error);
    Pass pass = {scan, visit, context, PTHREAD_MUTEX_INITIALIZER, false};
    size_t count = 0;
    for (; scan && count < MIN(table->trace->threads, MAX_RUNNERS); count++) {
        runners[count].pass = &pass;
        if (count && pthread_create(&runners[count].thread, NULL, run_parts, &runners[count]) != 0)
            break;
    }
    bool ok = scan != NULL;
    for (size_t i = 0; i < count; i++) {
        if (i)
            pthread_join(runners[i].thread, NULL);
        else
            run_parts(&runners[0]);
        if (runners[i].error.status) {
            *error = runners[i].error;
            ok = false;
        }
    }
    scan_close(scan);
    free(runners);
    return ok;
}

bool run_pass(Trace *trace, const ScanOps *ops, void *result, weft_error *error) {
    ColumnDef trace_id = COLUMN("trace_id", INT32);
    Table table = {
        .trace = trace, .columns = &trace_id, .column_count = 1, .ops = ops, .data = result};
    return table_visit_parts(&table, NULL, 0, NULL, NULL, error);
}
