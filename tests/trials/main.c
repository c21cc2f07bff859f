// Puts libweft through a trial on each trace, and prints what went wrong and how much was tried.
//
//   trials TRIAL [--everywhere] FOLDER [KEY=VALUE...] TRACE...
//
// FOLDER is an empty one, for outputs. A setting holds for the traces after it. The trial `threads`
// compares one thread with many. The others make each job meet one fault after another (faults.h):
// one for each chain of callers, or with --everywhere one for each call.
#include <fcntl.h>
#include <stdio.h>

#include "faults.h"
#include "jobs.h"

#define MANY_THREADS 4
#define SORTER_CAP_FOR_FAULTS 512
#define SORTER_CAP_FOR_THREADS (256 * KIB)
#define DESCRIPTORS_WATCHED 24

static const char *const FAULT_NAMES[] = {"memory", "write", "read", "shrink", "cancel"};

typedef struct Trial {
    Subject subject;
    Fault fault;
    bool everywhere;
    size_t runs, failures;
} Trial;

static bool same(const Result *a, const Result *b) {
    return a->error.status == b->error.status &&
           (a->error.status || (a->content == b->content && a->remarks == b->remarks));
}

static void complain(Trial *trial, const Job *job, const char *complaint, const Result *result) {
    printf("%s: %s: %s (%s)", trial->subject.path, job->name, complaint,
           result->error.status ? result->error.message : "no error");
    fault_print_callers();
    printf("\n");
    fflush(stdout);
    trial->failures++;
}

static int open_descriptors(void) {
    int count = 0;
    for (int fd = 0; fd < DESCRIPTORS_WATCHED; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static bool names_the_cause(Fault fault, const weft_error *error) {
    switch (fault) {
    case FAULT_MEMORY:
        return error->status == WEFT_ERROR_MEMORY || strstr(error->message, "allocate memory");
    case FAULT_WRITE:
        return strstr(error->message, "No space left") || strstr(error->message, "disk is full");
    case FAULT_READ:
        return strstr(error->message, "Input/output") || strstr(error->message, "I/O") ||
               strstr(error->message, "Too many open");
    case FAULT_SHRINK:
        return error->status == WEFT_ERROR_IO || error->status == WEFT_ERROR_FORMAT;
    default:
        return error->status == WEFT_ERROR_CANCELLED;
    }
}

// NULL if a job that met the fault behaved.
static const char *misconduct(Fault fault, const Result *result, const Result *clean) {
    if (result->left_files)
        return "it left files behind";
    if (result->error.status)
        return names_the_cause(fault, &result->error) ? NULL : "its error has another cause";
    bool loses_input = fault == FAULT_READ || fault == FAULT_SHRINK;
    return same(result, clean) || (loses_input && result->found_damage) ? NULL
                                                                        : "its result changed";
}

// A shell goes on after a failed query, so what the failure left half done must do no harm.
static void try_again(Trial *trial, Trace *trace, const Job *job, const Result *clean) {
    Result again;
    trace->progress->cancelled = false;
    run_job(&trial->subject, trace, job, &again);
    bool stays_failed = trial->fault == FAULT_MEMORY && again.error.status == WEFT_ERROR_MEMORY;
    if (again.error.status ? !stays_failed : misconduct(trial->fault, &again, clean) != NULL)
        complain(trial, job, "trying again gave another result", &again);
}

// Returns the number of the call that was struck, or 0 if none was left.
static size_t meet_fault(Trial *trial, const Job *job, size_t spared, const Result *clean) {
    Result result;
    int descriptors = open_descriptors();
    // Opening is the same for all jobs, so only the first meets faults there.
    bool strikes_opening = job->kind == JOB_SURVEY;
    if (strikes_opening)
        fault_arm(trial->fault, spared, trial->everywhere);
    Trace *trace = subject_open(&trial->subject, &result);
    if (!strikes_opening)
        fault_arm(trial->fault, spared, trial->everywhere);
    if (trace) {
        fault_aim(trace->progress);
        run_job(&trial->subject, trace, job, &result);
        fault_aim(NULL);
    }
    size_t struck = fault_disarm();
    const char *complaint = misconduct(trial->fault, &result, clean);
    if (complaint)
        complain(trial, job, complaint, &result);
    else if (trace && result.error.status && trial->fault != FAULT_SHRINK)
        try_again(trial, trace, job, clean);
    weft_trace_close(trace);
    fault_mend();
    if (open_descriptors() != descriptors)
        complain(trial, job, "it left a descriptor open", &result);
    trial->runs += struck != 0;
    return struck;
}

static void try_faults(Trial *trial, const Jobs *jobs) {
    for (const Job *job = jobs->items; job < jobs->items + jobs->count; job++) {
        trial->subject.options.threads = 1;
        Result clean = run_job_alone(&trial->subject, job);
        bool has_work = !clean.error.status && clean.content;
        size_t most_threads = trial->fault == FAULT_MEMORY || trial->everywhere ? 2 : 1;
        for (size_t threads = 1; has_work && threads <= most_threads; threads++) {
            trial->subject.options.threads = threads;
            for (size_t spared = 0; (spared = meet_fault(trial, job, spared, &clean));)
                continue;
        }
    }
}

// One of the threads that share a trace. Each runs every third job.
typedef struct Sharer {
    const Subject *subject;
    Trace *trace;
    const Jobs *jobs;
    Result *results;
    size_t first;
    pthread_t thread;
} Sharer;

#define SHARERS 3

static bool only_reads(const Job *job) {
    return job->kind == JOB_SURVEY || job->kind == JOB_SCAN;
}

static void *share_trace(void *argument) {
    Sharer *sharer = argument;
    for (size_t i = sharer->first; i < sharer->jobs->count; i += SHARERS)
        if (only_reads(&sharer->jobs->items[i]))
            run_job(sharer->subject, sharer->trace, &sharer->jobs->items[i], &sharer->results[i]);
    return NULL;
}

static void run_at_once(const Subject *subject, const Jobs *jobs, Result *results) {
    Sharer sharers[SHARERS];
    Trace *trace = subject_open(subject, &results[0]);
    for (size_t i = 0; trace && i < SHARERS; i++) {
        sharers[i] = (Sharer){subject, trace, jobs, results, .first = i};
        if (pthread_create(&sharers[i].thread, NULL, share_trace, &sharers[i]) != 0)
            abort();
    }
    for (size_t i = 0; trace && i < SHARERS; i++)
        pthread_join(sharers[i].thread, NULL);
    weft_trace_close(trace);
}

// One thread does the jobs in turn. Then many do, with the scans all at once on one trace.
static void try_threads(Trial *trial, const Jobs *jobs) {
    Subject one = trial->subject, many = trial->subject;
    many.options.threads = MANY_THREADS;
    Result clean, *results = calloc(jobs->count, sizeof *results);
    Trace *trace = subject_open(&one, &clean);
    if (!results || !trace)
        abort();
    run_at_once(&many, jobs, results);
    for (size_t i = 0; i < jobs->count; i++, trial->runs++) {
        const Job *job = &jobs->items[i];
        run_job(&one, trace, job, &clean);
        if (!only_reads(job) && !clean.error.status)
            results[i] = run_job_alone(&many, job);
        if (only_reads(job) && clean.error.status)
            complain(trial, job, "it failed", &clean);
        else if (!clean.error.status &&
                 (results[i].error.status || results[i].content != clean.content))
            complain(trial, job, "many threads gave another result than one", &results[i]);
    }
    weft_trace_close(trace);
    free(results);
}

static void try_trace(Trial *trial, const char *path, bool compares_threads) {
    Jobs jobs = {0};
    Result listing = {0};
    trial->subject.path = path;
    trial->subject.options.threads = 1;
    if (list_jobs(&trial->subject, &jobs, &listing.error))
        (compares_threads ? try_threads : try_faults)(trial, &jobs);
    else
        complain(trial, &jobs.items[0], "it failed", &listing);
    vec_free(&jobs);
}

int main(int count, char **arguments) {
    Trial trial = {.everywhere = count > 2 && strcmp(arguments[2], "--everywhere") == 0};
    int next = 2 + trial.everywhere;
    bool compares_threads = count > 1 && strcmp(arguments[1], "threads") == 0;
    while (count > 1 && trial.fault < COUNT_OF(FAULT_NAMES) &&
           strcmp(arguments[1], FAULT_NAMES[trial.fault]) != 0)
        trial.fault++;
    if (count < next + 2 || (trial.fault == COUNT_OF(FAULT_NAMES) && !compares_threads)) {
        fputs("usage: trials threads|memory|write|read|shrink|cancel [--everywhere] FOLDER "
              "[KEY=VALUE...] TRACE...\n",
              stderr);
        return 2;
    }
    faults_set_up();
    cap_sorter_memory(compares_threads ? SORTER_CAP_FOR_THREADS : SORTER_CAP_FOR_FAULTS);
    VEC(const char *) settings = {0};
    for (trial.subject.folder = arguments[next++]; next < count; next++) {
        if (!strchr(arguments[next], '='))
            try_trace(&trial, arguments[next], compares_threads);
        else if (!vec_push(&settings, arguments[next]))
            abort();
        trial.subject.options.settings = settings.items;
        trial.subject.options.setting_count = settings.count;
    }
    vec_free(&settings);
    printf("%zu runs, %zu failures\n", trial.runs, trial.failures);
    return trial.failures != 0;
}
