#include "table/reader.h"

#define MAX_HELPERS 8 // one consumer cannot keep more busy
#define QUEUE_LENGTH 8

typedef struct Queued {
    Batch *batch;
    uint64_t part;
    bool ends_part;
} Queued;

typedef struct Helper {
    Reader *reader;
    Worker worker;
    pthread_t thread;
    pthread_cond_t has_room;
    Queued queue[QUEUE_LENGTH];
    size_t added, removed;
    bool finished;
} Helper;

struct weft_scan {
    Scan *scan;
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    Helper helpers[MAX_HELPERS];
    size_t helper_count; // 0: the caller's thread decodes, with the first helper's state
    Helper *lender;      // whose batch the caller holds
    uint64_t part;
    bool stopping;
    weft_error error;
};

static Step fill_slot(Helper *helper, Queued *slot, weft_error *error) {
    if (!helper->worker.own && !worker_join(&helper->worker, helper->reader->scan, error))
        return STEP_FAILED;
    if (!slot->batch)
        slot->batch = scan_create_batch(helper->reader->scan);
    if (!slot->batch)
        return step_out_of_memory(error);
    Step step;
    do
        step = worker_next(&helper->worker, slot->batch, error);
    while (step == STEP_MORE && !slot->batch->rows && helper->worker.in_part);
    slot->part = helper->worker.part;
    slot->ends_part = !helper->worker.in_part;
    return step;
}

static void *decode_ahead(void *argument) {
    Helper *helper = argument;
    Reader *reader = helper->reader;
    for (bool more = true; more;) {
        weft_error error;
        Step step = fill_slot(helper, &helper->queue[helper->added % QUEUE_LENGTH], &error);
        pthread_mutex_lock(&reader->lock);
        if (step == STEP_FAILED && !reader->error.status)
            reader->error = error;
        helper->added += step == STEP_MORE;
        helper->finished = step != STEP_MORE;
        pthread_cond_signal(&reader->has_news);
        while (step == STEP_MORE && !reader->stopping &&
               helper->added - helper->removed == QUEUE_LENGTH)
            pthread_cond_wait(&helper->has_room, &reader->lock);
        more = step == STEP_MORE && !reader->stopping;
        pthread_mutex_unlock(&reader->lock);
    }
    return NULL;
}

Reader *reader_open(const Table *table, const int *picked, size_t count, weft_error *error) {
    Reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return (void)fail_memory(error), NULL;
    reader->scan = scan_open(table, picked, count, error);
    if (!reader->scan) {
        free(reader);
        return NULL;
    }
    pthread_mutex_init(&reader->lock, NULL);
    pthread_cond_init(&reader->has_news, NULL);
    for (size_t i = 0; i < MAX_HELPERS; i++) {
        reader->helpers[i].reader = reader;
        pthread_cond_init(&reader->helpers[i].has_room, NULL);
    }
    bool worth_threads = table->trace->threads > 1 && table->ops && table->ops->fill;
    while (worth_threads && reader->helper_count < MIN(table->trace->threads, MAX_HELPERS)) {
        Helper *helper = &reader->helpers[reader->helper_count];
        if (pthread_create(&helper->thread, NULL, decode_ahead, helper) != 0)
            break;
        reader->helper_count++;
    }
    return reader;
}

void reader_close(Reader *reader) {
    if (!reader)
        return;
    pthread_mutex_lock(&reader->lock);
    reader->stopping = true;
    pthread_mutex_unlock(&reader->lock);
    for (size_t i = 0; i < MAX_HELPERS; i++) {
        Helper *helper = &reader->helpers[i];
        pthread_cond_signal(&helper->has_room);
        if (i < reader->helper_count)
            pthread_join(helper->thread, NULL);
        pthread_cond_destroy(&helper->has_room);
        worker_leave(&helper->worker);
        for (size_t slot = 0; slot < QUEUE_LENGTH; slot++)
            batch_destroy(helper->queue[slot].batch);
    }
    pthread_cond_destroy(&reader->has_news);
    scan_close(reader->scan);
    free(reader);
}

const Scan *reader_scan(const Reader *reader) {
    return reader->scan;
}

static Queued *oldest(Helper *helper) {
    return &helper->queue[helper->removed % QUEUE_LENGTH];
}

// Under the lock. NULL at the end or on failure.
static Helper *wait_for_part(Reader *reader) {
    while (!reader->error.status) {
        bool working = false;
        for (size_t i = 0; i < reader->helper_count; i++) {
            Helper *helper = &reader->helpers[i];
            if (helper->added > helper->removed && oldest(helper)->part == reader->part)
                return helper;
            working |= !helper->finished;
        }
        if (!working)
            break;
        pthread_cond_wait(&reader->has_news, &reader->lock);
    }
    return NULL;
}

static Step take_from_helpers(Reader *reader, const Batch **batch, weft_error *error) {
    pthread_mutex_lock(&reader->lock);
    if (reader->lender) {
        reader->part += oldest(reader->lender)->ends_part;
        reader->lender->removed++;
        pthread_cond_signal(&reader->lender->has_room);
    }
    reader->lender = wait_for_part(reader);
    Step step = reader->lender ? STEP_MORE : STEP_END;
    if (reader->lender) {
        *batch = oldest(reader->lender)->batch;
    } else if (reader->error.status) {
        *error = reader->error;
        step = STEP_FAILED;
    }
    pthread_mutex_unlock(&reader->lock);
    return step;
}

static Step decode_here(Reader *reader, const Batch **batch, weft_error *error) {
    Helper *helper = &reader->helpers[0];
    Step step =
        reader->error.status ? STEP_FAILED : fill_slot(helper, oldest(helper), &reader->error);
    if (step == STEP_FAILED)
        *error = reader->error;
    *batch = oldest(helper)->batch;
    return step;
}

bool reader_next(Reader *reader, const Batch **batch, weft_error *error) {
    Step step;
    do
        step = (reader->helper_count ? take_from_helpers : decode_here)(reader, batch, error);
    while (step == STEP_MORE && !(*batch)->rows);
    if (step != STEP_MORE)
        *batch = NULL;
    return step != STEP_FAILED;
}

bool table_visit(const Table *table, const int *picked, size_t count, BatchVisitor *visit,
                 void *context, weft_error *error) {
    Reader *reader = reader_open(table, picked, count, error);
    const Batch *batch = NULL;
    bool ok = reader != NULL;
    do
        ok = ok && reader_next(reader, &batch, error) && (!batch || visit(context, batch, error));
    while (ok && batch);
    reader_close(reader);
    return ok;
}

static bool count_batch(void *rows, const Batch *batch, weft_error *error) {
    (void)error;
    *(int64_t *)rows += (int64_t)batch->rows;
    return true;
}

bool table_count_rows(const Table *table, int64_t *rows, weft_error *error) {
    *rows = table->rows == UNKNOWN ? 0 : table->rows;
    return table->rows != UNKNOWN || table_visit(table, NULL, 0, count_batch, rows, error);
}
