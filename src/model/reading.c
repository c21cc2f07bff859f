#include "model/reading.h"

#include "model/flows.h"
#include "model/pending.h"
#include "model/process_counters.h"
#include "model/scheduling.h"
#include "model/slices.h"

#define ROW_GOALS (GOAL_RUNS | GOAL_PMU | GOAL_SLICES | GOAL_COUNTERS)

// What a scan of each table needs, and which of its columns need the survey's ids too.
static const struct {
    unsigned goals, id_columns;
} TABLE_NEEDS[RECORD_TABLES + 1] = {
    [TABLE_SLICE] = {GOAL_SLICES, 1 << SLICE_TRACK_ID | 1 << SLICE_UTID},
    [TABLE_FLOW] = {GOAL_SLICES | GOAL_FLOWS, 0},
    [TABLE_COUNTER] = {GOAL_COUNTERS, 1 << COUNTER_TRACK_ID},
    [TABLE_EVENT] = {GOAL_EVENTS, 1 << EVENT_PID},
    [TABLE_SCHED] = {GOAL_RUNS, 1 << RUN_UTID},
    [TABLE_PMU] = {GOAL_PMU, 1 << PMU_UTID | 1 << PMU_COMM},
};

static const struct {
    const ProblemKind *kind;
    const char *what;
} REPAIR_TEXTS[REPAIRS] = {
    [REPAIR_UNMATCHED_END] = {&PROBLEM_UNMATCHED_END, "ends have no begin"},
    [REPAIR_SKIPPED_END] = {&PROBLEM_MISSING_END,
                            "slices have no end of their own, and end with the slice around them"},
    [REPAIR_LOST_END] = {&PROBLEM_MISSING_END,
                         "calls or interrupts have no exit before the next entry, so their length "
                         "is unknown"},
    [REPAIR_BACKWARD_END] = {&PROBLEM_TIME_STEPS_BACK,
                             "slices or runs end before they begin, so their length is unknown"},
    [REPAIR_MARKER_TEXT] = {&PROBLEM_NOT_INTERPRETED,
                            "trace markers are not atrace marks, and are only in `event`"},
    [REPAIR_UNOWNED_MEMORY] =
        {&PROBLEM_NOT_INTERPRETED,
         "rss_stat events are about memory whose owner is unknown, and are only in `event`"},
};

// What a reading is for.
typedef struct Purpose {
    unsigned goals;
    ProblemLog *log;
    Scan *scan;
    RecordTable wanted;
    CutPlan *plan;
} Purpose;

static Model *model_open(Trace *trace, const RecordSource *source, Purpose purpose,
                         weft_error *error) {
    Model *model = calloc(1, sizeof *model);
    if (!model)
        return (void)fail_memory(error), NULL;
    model->trace = trace;
    model->goals = purpose.goals;
    model->log = purpose.log;
    model->scan = purpose.scan;
    model->wanted = purpose.scan ? purpose.wanted : RECORD_TABLES;
    model->plan = purpose.plan;
    model->source = source;
    model->lifetimes = &model->own_lifetimes;
    model->survey = SURVEY_INIT;
    model->spare_track.entity = &model->survey.entities.spare;
    model->backlog.limit = UNKNOWN;
    model->batch = purpose.scan ? scan_create_batch(purpose.scan) : NULL;
    model->reader = !purpose.scan || model->batch ? calloc(1, source->size) : NULL;
    if (!(model->reader ? source->open(model->reader, model, error) : fail_memory(error))) {
        model_close(model);
        return NULL;
    }
    if (model->lifetimes == &model->own_lifetimes)
        model->goals |= GOAL_LIFETIMES;
    return model;
}

static void free_track(Track *track) {
    stack_free(&track->stack);
    flows_free_track(track);
    free(track->name);
}

static void free_batches(Model *model) {
    batch_destroy(model->batch);
    for (size_t i = model->next_ready; i < model->ready.count; i++)
        batch_destroy(model->ready.items[i]);
    for (size_t i = 0; i < model->spare.count; i++)
        batch_destroy(model->spare.items[i]);
    vec_free(&model->ready);
    vec_free(&model->spare);
}

void model_close(Model *model) {
    if (!model)
        return;
    if (model->reader)
        model->source->close(model->reader);
    free(model->reader);
    free_batches(model);
    for (size_t i = 0; i < map_count(&model->cpus); i++)
        buffer_free(&((Cpu *)map_value(&model->cpus, i))->comm);
    for (size_t i = 0; i < map_count(&model->tracks); i++)
        free_track(map_value(&model->tracks, i));
    free_track(&model->spare_track);
    map_free(&model->cpus);
    map_free(&model->tracks);
    pending_free(model);
    flow_links_free(&model->flows);
    backlog_free(&model->backlog);
    lifetimes_free(&model->own_lifetimes);
    survey_free(&model->survey);
    buffer_free(&model->name);
    buffer_free(&model->args);
    buffer_free(&model->scratch);
    free(model);
}

static void read_records(Model *model) {
    weft_error error = {0};
    Step step = model->source->read(model->reader, &error);
    if (step == STEP_FAILED && !model->error.status)
        model->error = error;
    model->has_read_all = step == STEP_END;
    if (model->has_read_all)
        model_advance(model, INT64_MAX);
}

static void release_records(Model *model) {
    HeldRecord *record = NULL;
    while (!model->ready.count && backlog_next(&model->backlog, &record, &model->error)) {
        if (record) {
            record->release(model, record);
            continue;
        }
        model->phase = model->has_read_all ? PHASE_FLOWS : PHASE_READING;
        if (model->has_read_all) {
            slices_finish(model);
            scheduling_finish(model);
        }
        return;
    }
}

static void link_flows(Model *model) {
    while (!model->ready.count && model->phase == PHASE_FLOWS)
        if (!flows_link_next(model))
            model->phase = PHASE_DONE;
    if (model->phase == PHASE_DONE && model->batch && model->batch->rows)
        model_end_batch(model);
}

bool model_step(Model *model, weft_error *error) {
    if (model->phase == PHASE_READING)
        read_records(model);
    else if (model->phase == PHASE_DRAINING)
        release_records(model);
    else if (model->phase == PHASE_FLOWS)
        link_flows(model);
    bool failed = model->failed || model->name.failed || model->args.failed ||
                  model->scratch.failed || model->own_lifetimes.failed ||
                  model->error.status == WEFT_ERROR_MEMORY;
    if (failed) // what looked like damage may only have followed from that
        problems_forget(model->log);
    if (model->error.status) {
        *error = model->error;
        return false;
    }
    return !failed || fail_memory(error);
}

static bool run_to_end(Model *model, weft_error *error) {
    while (model->phase != PHASE_DONE) {
        if (model->trace->progress->cancelled)
            return fail(error, WEFT_ERROR_CANCELLED, "interrupted");
        if (!model_step(model, error))
            return false;
    }
    return true;
}

// Scans

Model *model_open_scan(Scan *scan, const RecordSource *source, RecordTable table,
                       weft_error *error) {
    unsigned goals = TABLE_NEEDS[table].goals;
    for (unsigned columns = TABLE_NEEDS[table].id_columns; columns; columns &= columns - 1)
        goals |= scan_wants(scan, __builtin_ctz(columns)) ? GOAL_IDS : 0;
    if (table == TABLE_SLICE && scan_wants(scan, SLICE_ARGS))
        goals |= GOAL_ARGS;
    if (goals & GOAL_IDS && !trace_survey(scan->trace, error))
        return NULL;
    return model_open(scan->trace, source, (Purpose){goals, &scan->problems, scan, table, NULL},
                      error);
}

// The batches of one scan have the same columns, so they can trade their contents.
Step model_fill(Model *model, Batch *batch, weft_error *error) {
    if (!model->ready.count && model->phase == PHASE_DONE)
        return STEP_END;
    if (!model->ready.count)
        return model_step(model, error) ? STEP_MORE : STEP_FAILED;
    Batch *full = model->ready.items[model->next_ready], empty = *batch;
    if (!vec_push(&model->spare, full))
        return step_out_of_memory(error);
    *batch = *full;
    *full = empty;
    if (++model->next_ready == model->ready.count)
        model->next_ready = model->ready.count = 0;
    return STEP_MORE;
}

static bool start_scan(Scan *scan, weft_error *error) {
    RecordTable table = 0;
    while (strcmp(record_table(scan->trace, table)->name, scan->table->name) != 0)
        table++;
    return (*(Model **)scan->shared = model_open_scan(scan, scan->table->data, table, error));
}

Step model_fill_scan(Worker *worker, Batch *batch, weft_error *error) {
    return model_fill(*(Model **)worker->scan->shared, batch, error);
}

void model_finish_scan(Scan *scan) {
    model_close(*(Model **)scan->shared);
}

void model_supply(Trace *trace, RecordTable table, const RecordSource *source) {
    static const ScanOps ops = MODEL_SCAN_OPS(start_scan);
    timeline_supply(trace, record_table(trace, table)->name, &ops, (void *)source);
}

// The survey

static bool conclude_survey(Model *model, weft_error *error) {
    if (model->source->conclude && !model->source->conclude(model->reader, error))
        return false;
    for (Repair repair = 0; repair < REPAIRS; repair++) {
        const Tally *found = &model->repairs[repair];
        if (found->count)
            model_report(model, REPAIR_TEXTS[repair].kind, found->first_pos, found->count, "%s",
                         REPAIR_TEXTS[repair].what);
    }
    process_counters_conclude(model);
    for (size_t i = 0; i < map_count(&model->tracks); i++) {
        const Track *track = map_value(&model->tracks, i);
        if (track->is_used)
            track->entity->track_type = track->type;
    }
    return !model->failed || fail_memory(error);
}

static Model *open_survey(Trace *trace, const RecordSource *source, ProblemLog *log,
                          weft_error *error) {
    return model_open(trace, source,
                      (Purpose){.goals = ROW_GOALS | GOAL_EVENTS | GOAL_SURVEY, .log = log}, error);
}

bool model_survey_part(Trace *trace, const RecordSource *source, Survey *survey,
                       weft_error *error) {
    ProblemLog log = PROBLEM_LOG_INIT;
    Model *model = open_survey(trace, source, &log, error);
    bool ok = model && run_to_end(model, error) && conclude_survey(model, error);
    if (ok) {
        *survey = model->survey;
        model->survey = SURVEY_INIT;
    }
    model_close(model);
    // Short of memory, a reading may have found problems that the trace does not have.
    if (ok || error->status != WEFT_ERROR_MEMORY)
        problems_absorb(&trace->found_by_scans, &log);
    problems_free(&log);
    return ok;
}

bool model_survey(Trace *trace, const RecordSource *source, weft_error *error) {
    Survey survey = SURVEY_INIT;
    bool ok =
        model_survey_part(trace, source, &survey, error) && survey_publish(&survey, trace, error);
    survey_free(&survey);
    return ok;
}

static bool knows_start(const Model *model) {
    if (model->phase != PHASE_READING)
        return model->phase == PHASE_DONE;
    return survey_has_times(&model->survey) &&
           (model->is_in_order || model->backlog.limit >= model->survey.first_ts);
}

// These are the survey's first steps, until nothing earlier can follow.
bool model_find_start(Trace *trace, const RecordSource *source, int64_t *first_ts,
                      weft_error *error) {
    ProblemLog log = PROBLEM_LOG_INIT;
    Model *model = open_survey(trace, source, &log, error);
    bool ok = model;
    while (ok && !knows_start(model))
        ok = model_step(model, error);
    *first_ts = ok && survey_has_times(&model->survey) ? model->survey.first_ts : UNKNOWN;
    model_close(model);
    problems_free(&log);
    return ok;
}

// Cuts

static bool conclude_plan(Model *model, weft_error *error) {
    CutPlan *plan = model->plan;
    for (size_t i = 0; i < map_count(&model->cpus); i++) {
        const Cpu *cpu = map_value(&model->cpus, i);
        plan_keep_edges(plan, &cpu->switches);
        plan_keep_edges(plan, &cpu->counters);
        plan_keep_losses(plan, cpu);
    }
    for (size_t i = 0; i < map_count(&model->tracks); i++)
        plan_keep(plan, ((const Track *)map_value(&model->tracks, i))->last_value.pos);
    plan_sort(plan);
    return !plan->failed || fail_memory(error);
}

bool model_plan_cut(Trace *trace, const RecordSource *source, CutPlan *plan, weft_error *error) {
    ProblemLog log = PROBLEM_LOG_INIT;
    Model *model =
        model_open(trace, source, (Purpose){.goals = ROW_GOALS, .log = &log, .plan = plan}, error);
    bool ok = model && run_to_end(model, error) && conclude_plan(model, error);
    model_close(model);
    problems_free(&log);
    return ok;
}
