#include "faults.h"

#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/sorter.h"

// Of weft's own functions: enough to get out of src/io, and out of buffers, maps and arenas.
#define CHAIN_LENGTH 8
#define ALLOCATION_CHAIN_LENGTH 4
#define MAX_FRAMES 48

// NOLINTBEGIN(*-reserved-identifier, cert-dcl*): the linker chooses these names
extern const char __executable_start[], etext[];

typedef struct Chain {
    uintptr_t callers[CHAIN_LENGTH];
} Chain;

static atomic_bool is_armed;
static _Thread_local bool is_paused;
static size_t sorter_cap = SIZE_MAX;
static sqlite3_mem_methods sqlite_memory;

static struct {
    pthread_mutex_t lock;
    Fault fault;
    size_t spared, calls, struck;
    bool anywhere;
    Chain chain;
    Map struck_chains;
    Progress *progress;
} plan = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct {
    FILE *file;
    struct stat before;
    Buffer content;
} shrunken;

// From the wrapper's caller outwards.
static Chain current_chain(const void *caller) {
    void *frames[MAX_FRAMES];
    Chain chain = {0};
    int count = backtrace(frames, MAX_FRAMES);
    int first = 0;
    while (first < count && frames[first] != caller)
        first++;
    int length = plan.fault == FAULT_MEMORY ? ALLOCATION_CHAIN_LENGTH : CHAIN_LENGTH;
    for (int i = first, kept = 0; i < count && kept < length; i++) {
        uintptr_t offset = (uintptr_t)frames[i] - (uintptr_t)__executable_start;
        if (offset < (uintptr_t)etext - (uintptr_t)__executable_start)
            chain.callers[kept++] = offset - 1;
    }
    return chain;
}

static bool strikes(Fault fault, int reason, const void *caller) {
    if (!is_armed || is_paused || fault != plan.fault)
        return false;
    bool is_due = false;
    is_paused = true;
    pthread_mutex_lock(&plan.lock);
    if (!plan.struck && ++plan.calls > plan.spared) {
        plan.chain = current_chain(caller);
        map_put(&plan.struck_chains, KEY_OF(plan.chain), 0, &is_due);
        is_due |= plan.anywhere;
        plan.struck = is_due ? plan.calls : 0;
    }
    pthread_mutex_unlock(&plan.lock);
    is_paused = false;
    if (is_due)
        errno = reason;
    return is_due;
}

void fault_arm(Fault fault, size_t spared, bool anywhere) {
    plan.fault = fault;
    plan.spared = spared;
    plan.anywhere = anywhere;
    plan.calls = plan.struck = 0;
    is_armed = true;
}

void fault_aim(Progress *progress) {
    plan.progress = progress;
}

size_t fault_disarm(void) {
    is_armed = false;
    return plan.struck;
}

void fault_print_callers(void) {
    for (size_t i = 0; i < CHAIN_LENGTH; i++)
        printf(" %#" PRIxPTR, plan.chain.callers[i]);
}

void faults_pause(bool paused) {
    is_paused = paused;
}

void cap_sorter_memory(size_t bytes) {
    sorter_cap = bytes;
}

static bool is_input(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_nlink; // scratch files have no name
}

static void shrink(int fd) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    shrunken.file = fopen(path, "r+b");
    if (!shrunken.file || fstat(fd, &shrunken.before) != 0)
        abort();
    size_t size = (size_t)shrunken.before.st_size;
    shrunken.content.size = fread(buffer_reserve(&shrunken.content, size), 1, size, shrunken.file);
    if (truncate(path, (off_t)size / 2) != 0)
        abort();
}

void fault_mend(void) {
    if (!shrunken.file)
        return;
    rewind(shrunken.file);
    fwrite(shrunken.content.data, 1, shrunken.content.size, shrunken.file);
    fflush(shrunken.file);
    futimens(fileno(shrunken.file),
             (struct timespec[]){shrunken.before.st_atim, shrunken.before.st_mtim});
    fclose(shrunken.file);
    shrunken.file = NULL;
    buffer_free(&shrunken.content);
}

static bool read_fails(int fd, const void *caller) {
    if (is_armed && plan.fault == FAULT_SHRINK && is_input(fd) && strikes(FAULT_SHRINK, 0, caller))
        shrink(fd);
    if (plan.progress && strikes(FAULT_CANCEL, 0, caller))
        plan.progress->cancelled = true;
    return strikes(FAULT_READ, EIO, caller);
}

#define CALLER __builtin_return_address(0)
#define NO_MEMORY strikes(FAULT_MEMORY, ENOMEM, CALLER)
#define WRAP(Type, name, parameters, arguments, fails, failure)                                    \
    Type __real_##name parameters;                                                                 \
    Type __wrap_##name parameters {                                                                \
        return (fails) ? (failure) : __real_##name arguments;                                      \
    }
#define WRAP_ALLOCATOR(name, parameters, arguments)                                                \
    WRAP(void *, name, parameters, arguments, NO_MEMORY, NULL)
#define DISK_IS_FULL strikes(FAULT_WRITE, ENOSPC, CALLER)
#define NO_DESCRIPTOR strikes(FAULT_READ, EMFILE, CALLER)

// clang-format off
WRAP_ALLOCATOR(malloc, (size_t size), (size))
WRAP_ALLOCATOR(calloc, (size_t count, size_t size), (count, size))
WRAP_ALLOCATOR(realloc, (void *old, size_t size), (old, size))
WRAP_ALLOCATOR(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP_ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP_ALLOCATOR(strdup, (const char *text), (text))
WRAP_ALLOCATOR(strndup, (const char *text, size_t size), (text, size))
WRAP(int, vasprintf, (char **to, const char *format, va_list values), (to, format, values),
     NO_MEMORY, -1)
WRAP(int, pthread_create,
     (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *argument),
     (thread, how, run, argument), NO_MEMORY, EAGAIN)
WRAP(ssize_t, write, (int fd, const void *data, size_t size), (fd, data, size), DISK_IS_FULL, -1)
WRAP(ssize_t, pwrite64, (int fd, const void *data, size_t size, off_t at), (fd, data, size, at),
     DISK_IS_FULL, -1)
WRAP(int, mkostemp64, (char *path, int flags), (path, flags), DISK_IS_FULL, -1)
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), DISK_IS_FULL, -1)
WRAP(int, rename, (const char *from, const char *to), (from, to), DISK_IS_FULL, -1)
WRAP(ssize_t, pread64, (int fd, void *to, size_t size, off_t at), (fd, to, size, at),
     read_fails(fd, CALLER), -1)
WRAP(int, open64, (const char *path, int flags, mode_t mode), (path, flags, mode),
     NO_DESCRIPTOR, -1)
WRAP(int, openat64, (int folder, const char *path, int flags, mode_t mode),
     (folder, path, flags, mode), NO_DESCRIPTOR, -1)
WRAP(DIR *, opendir, (const char *path), (path), NO_DESCRIPTOR, NULL)
WRAP(Sorter *, sorter_open, (size_t memory, weft_error *error), (MIN(memory, sorter_cap), error),
     false, NULL)
// clang-format on
// NOLINTEND(*-reserved-identifier, cert-dcl*)

static void *allocate_for_sqlite(int size) {
    return NO_MEMORY ? NULL : sqlite_memory.xMalloc(size);
}

static void *reallocate_for_sqlite(void *old, int size) {
    return NO_MEMORY ? NULL : sqlite_memory.xRealloc(old, size);
}

void faults_set_up(void) {
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
    sqlite3_mem_methods failing = sqlite_memory;
    failing.xMalloc = allocate_for_sqlite;
    failing.xRealloc = reallocate_for_sqlite;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &failing);
}
