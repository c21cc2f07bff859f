// Everything that libweft can do to a trace, as jobs whose results can be compared.
#pragma once

#include "formats/format.h"

typedef enum JobKind { JOB_SURVEY, JOB_SCAN, JOB_WRITE, JOB_CUT, JOB_DUMP } JobKind;

typedef struct Job {
    JobKind kind;
    size_t index; // of the table, writer or style
    Window window;
    char name[96];
} Job;

typedef VEC(Job) Jobs;

typedef struct Result {
    weft_error error; // its status is WEFT_OK if the job was done
    uint64_t content; // a digest of the rows or of the output
    uint64_t remarks; // and one of the problems and notes
    bool found_damage;
    bool left_files; // beside the output, or in its place after a failure
} Result;

// Where and how the jobs run.
typedef struct Subject {
    const char *path;
    const char *folder; // an empty one, for outputs
    weft_options options;
} Subject;

// NULL, with the reason in `result`, on failure.
Trace *subject_open(const Subject *subject, Result *result);
// Some of the writers will refuse the trace.
bool list_jobs(const Subject *subject, Jobs *jobs, weft_error *error);
void run_job(const Subject *subject, Trace *trace, const Job *job, Result *result);
// On a trace of its own.
Result run_job_alone(const Subject *subject, const Job *job);
