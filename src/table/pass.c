#include "table/pass.h"

#define MAX_RUNNERS 32

typedef struct Runner {
    Scan *scan;
    pthread_t thread;
    weft_error error;
} Runner;

static void *run_parts(void *argument) {
    Runner *runner = argument;
    Worker worker = {0};
    Batch *batch = scan_create_batch(runner->scan);
    bool ok =
        batch ? worker_join(&worker, runner->scan, &runner->error) : fail_memory(&runner->error);
    while (ok)
        ok = worker_next(&worker, batch, &runner->error) == STEP_MORE;
    worker_leave(&worker);
    batch_destroy(batch);
    return NULL;
}

bool run_pass(Trace *trace, const ScanOps *ops, void *result, weft_error *error) {
    ColumnDef trace_id = COLUMN("trace_id", INT32);
    Table table = {
        .trace = trace, .columns = &trace_id, .column_count = 1, .ops = ops, .data = result};
    Runner *runners = calloc(MAX_RUNNERS, sizeof *runners);
    if (!runners)
        return fail_memory(error);
    Scan *scan = scan_open(&table, NULL, 0, error);
    size_t count = 0;
    for (; scan && count < MIN(trace->threads, MAX_RUNNERS); count++) {
        runners[count].scan = scan;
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
