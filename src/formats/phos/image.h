// An open PhoenixOS input. The survey reads each file's description once, since opening the files
// is nearly the whole cost, and every table is served from the result.
#pragma once

#include "formats/format.h"
#include "formats/phos/api_names.h"
#include "formats/phos/messages.h"
#include "io/folder.h"

#define PHOS_PAGE_SIZE (4 * KIB)

typedef enum JobKind { JOB_DUMP, JOB_PRE_DUMP, JOB_TRACE, JOB_FILE } JobKind;

static inline const char *job_kind_name(JobKind kind) {
    return (const char *const[]){"dump", "pre-dump", "trace", "file"}[kind];
}

// The files of one client process. Ids are unique within it.
typedef struct Job {
    const char *folder; // "phos", or a trace's PID-TSC
    const char *path;
    JobKind kind; // a dump counts as a pre-dump until the survey
    int64_t pid;  // or UNKNOWN
    const Client *client;
    bool has_client_file, lacks_resources;
    bool has_type[TYPE_COUNT];
    size_t first_handle[TYPE_COUNT]; // its place among the image's
} Job;

// One that holds a job's files.
typedef struct JobFolder {
    const char *path;
    uint32_t job;
} JobFolder;

typedef struct Image {
    VEC(Job) jobs;
    VEC(JobFolder) folders;
    VEC(const char *) other_files; // beside those folders, such as CRIU's

    // An input that is one file.
    Input input;
    const char *input_path; // by which its plain bytes can be opened
    Role input_role;

    uint64_t tsc_hz; // 0 if not given
    Numbering numbering;
    bool numbering_is_given;

    // From the survey. Files are in order of job, role and name, the others of job, type and id.
    PhosFile **files;
    size_t file_count;
    VEC(Handle *) handles;
    VEC(Call *) calls;
    VEC(Arena) arenas;
    ApiNames apis;
    Arena arena;
    const char *working_folder;
} Image;

extern const Format PHOS_FORMAT;

static inline const Image *image_of(const Scan *scan) {
    return scan->trace->reader;
}

static inline const Job *job_of(const Image *image, const PhosFile *file) {
    return &image->jobs.items[file->job];
}

// layout.c

// Sets the role that a file's name implies, and the type and id in it.
void phos_read_name(const char *name, PhosFile *file);
// Lists the jobs at `path` and their folders, which may be none.
bool phos_find_jobs(Image *image, const char *path, weft_error *error);
void phos_image_free(Image *image);

// load.c

bool phos_load(Trace *trace, weft_error *error);
// The order of an image's handles.
int phos_compare_handle_to(const Handle *handle, uint32_t job, uint64_t type, uint64_t id);
// NULL if there is none.
Handle *phos_find_handle(const Image *image, uint32_t job, uint64_t type, uint64_t id);

// verify.c

bool phos_verify(Trace *trace, ProblemLog *log, weft_error *error);

// tables.c, launches.c, buffers.c and timeline.c

bool phos_add_record_tables(Trace *trace);
bool phos_add_launch_tables(Trace *trace);
bool phos_add_buffer_table(Trace *trace);
void phos_supply_timeline(Trace *trace);
// Finds the tracks and the span.
bool phos_survey_timeline(Trace *trace, ProblemLog *log, weft_error *error);

// UNKNOWN for a tick that was never set or does not fit.
int64_t phos_time(const Image *image, uint64_t tick);
// UNKNOWN unless both are known and in order.
int64_t phos_duration(const Image *image, uint64_t from_tick, uint64_t to_tick);
// 0 if the call has not returned, when the field holds garbage.
uint64_t phos_return_tick(const Call *call);
uint64_t phos_last_tick(const Call *call);
// The function that a call launches, if it is a launch and the input has that handle.
const Handle *phos_kernel_of(const Image *image, const Call *call);

// cut.c

bool phos_cut(Trace *trace, Window window, Conversion *conversion, weft_error *error);
