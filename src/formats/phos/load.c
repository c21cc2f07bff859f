// Reading every file's description. Workers take names as the folder yields them, so that listing
// overlaps with opening, and the records are put in order afterwards.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "formats/phos/decode.h"
#include "formats/phos/image.h"
#include "table/pass.h"

#define FILES_PER_PART 128

// A file with its place in the order, so that sorting does not touch the records.
typedef struct Placed {
    uint64_t group, id;
    PhosFile *file;
} Placed;

typedef VEC(Placed) PlacedFiles;

typedef struct Load {
    Image *image;
    VEC(DIR *) listings; // of the folders reached so far; NULL once closed
    VEC(size_t) readers; // how many workers are using each
    bool listed_last;
    PlacedFiles files;
    bool out_of_memory;
} Load;

typedef struct Loader {
    Arena arena;
    Decoder decoder;
    PlacedFiles files;
    Buffer names; // each followed by a NUL
    size_t folder;
    int folder_fd;
    bool holds_folder;
} Loader;

static PhosFile *new_record(Arena *arena, PhosFile file, const Job *job) {
    static const size_t sizes[] = {sizeof(Client), sizeof(Handle), sizeof(Call), sizeof(PhosFile)};
    PhosFile *record = file.path ? arena_alloc(arena, 1, sizes[file.role]) : NULL;
    if (record)
        *record = file;
    if (record && file.role == ROLE_CALL)
        ((Call *)record)->kind = job->kind == JOB_TRACE ? KIND_TRACED
                                 : text_starts_with(text_of(base_name(file.path)), "ra-")
                                     ? KIND_RECOMPUTE
                                     : KIND_QUEUED;
    return record;
}

static bool place(PlacedFiles *files, PhosFile *file) {
    uint64_t group = (uint64_t)file->job << 16 | (uint64_t)file->role << 8 | file->named_type;
    return vec_push(files, (Placed){group, file->named_id, file});
}

// A worker that moves on closes a folder that nobody else needs, since there may be thousands.
static void release_folder(Load *load, Loader *loader) {
    if (loader->holds_folder && --load->readers.items[loader->folder] == 0 &&
        (load->listed_last || loader->folder + 1 < load->listings.count)) {
        closedir(load->listings.items[loader->folder]);
        load->listings.items[loader->folder] = NULL;
    }
    loader->holds_folder = false;
}

static Step open_next_folder(Load *load, weft_error *error) {
    if (load->listings.count == load->image->folders.count)
        return STEP_END;
    if (!vec_push(&load->listings, NULL) || !vec_push(&load->readers, 0))
        return step_out_of_memory(error);
    const char *path = load->image->folders.items[load->listings.count - 1].path;
    vec_last(&load->listings) = opendir(path);
    load->listed_last = false;
    return vec_last(&load->listings) || fail_errno(error, "open", path) ? STEP_MORE : STEP_FAILED;
}

static Step claim_names(Worker *worker, weft_error *error) {
    Load *load = worker->scan->table->data;
    Loader *loader = worker->own;
    release_folder(load, loader);
    Step step = load->listed_last ? open_next_folder(load, error) : STEP_MORE;
    if (step != STEP_MORE)
        return step;
    DIR *listing = vec_last(&load->listings);
    loader->folder = load->listings.count - 1;
    loader->folder_fd = dirfd(listing);
    loader->holds_folder = true;
    vec_last(&load->readers)++;
    loader->names.size = 0;
    for (size_t count = 0; count < FILES_PER_PART && !load->listed_last; count++) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        load->listed_last = !entry;
        if (!entry && errno)
            return (void)fail_errno(error, "list", load->image->folders.items[loader->folder].path),
                   STEP_FAILED;
        if (entry && entry->d_name[0] != '.')
            buffer_add(&loader->names, entry->d_name, strlen(entry->d_name) + 1);
    }
    return loader->names.failed ? step_out_of_memory(error) : STEP_MORE;
}

static const char *path_in(Arena *arena, weft_text folder, weft_text name) {
    folder.size -= text_ends_with(folder, "/");
    char *path = arena_bytes(arena, folder.size + name.size + 2);
    if (path) {
        memcpy(path, folder.data, folder.size);
        path[folder.size] = '/';
        memcpy(path + folder.size + 1, name.data, name.size + 1);
    }
    return path;
}

static bool load_member(const Image *image, Loader *loader, const char *name, weft_error *error) {
    static const Fault compressed = {FAULT_COMPRESSED, 0,
                                     "the file is compressed; decompress the folder's files"};
    const JobFolder *folder = &image->folders.items[loader->folder];
    PhosFile named = {.path = path_in(&loader->arena, text_of(folder->path), text_of(name)),
                      .job = folder->job};
    phos_read_name(name, &named);
    PhosFile *file = new_record(&loader->arena, named, job_of(image, &named));
    if (!file || !place(&loader->files, file))
        return fail_memory(error);
    if (file->role != ROLE_OTHER && compression_of_name(name) != COMPRESSION_NONE)
        file->fault = &compressed;
    if (file->role == ROLE_OTHER || file->fault)
        return true;
    // Without O_NONBLOCK, a named pipe in the folder would hang the open.
    int fd = openat(loader->folder_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = phos_decode(&loader->decoder, fd, file, error);
    if (fd >= 0)
        close(fd);
    return ok;
}

static Step load_members(Worker *worker, Batch *batch, weft_error *error) {
    (void)batch;
    Loader *loader = worker->own;
    loader->decoder.arena = &loader->arena;
    for (size_t at = 0; at < loader->names.size; at += strlen(loader->names.data + at) + 1)
        if (!load_member(image_of(worker->scan), loader, loader->names.data + at, error))
            return STEP_FAILED;
    return STEP_END;
}

static void hand_over(Worker *worker) {
    Load *load = worker->scan->table->data;
    Loader *loader = worker->own;
    for (size_t i = 0; i < loader->files.count; i++)
        load->out_of_memory |= !vec_push(&load->files, loader->files.items[i]);
    if (!vec_push(&load->image->arenas, loader->arena)) {
        load->out_of_memory = true;
        arena_free(&loader->arena);
    }
    phos_decoder_free(&loader->decoder);
    vec_free(&loader->files);
    buffer_free(&loader->names);
}

static bool load_folders(Trace *trace, Load *load, weft_error *error) {
    static const ScanOps ops = {
        .own_size = sizeof(Loader), .claim = claim_names, .fill = load_members, .leave = hand_over};
    bool ok = run_pass(trace, &ops, load, error) && (!load->out_of_memory || fail_memory(error));
    for (size_t i = 0; i < load->listings.count; i++)
        if (load->listings.items[i])
            closedir(load->listings.items[i]);
    vec_free(&load->listings);
    vec_free(&load->readers);
    return ok;
}

static bool load_single_file(Load *load, weft_error *error) {
    Image *image = load->image;
    PhosFile named = {.path = image->input.name};
    phos_read_name(base_name(named.path), &named);
    if (named.role != image->input_role)
        named = (PhosFile){.path = named.path, .role = (uint8_t)image->input_role};
    PhosFile *file = new_record(&image->arena, named, image->jobs.items);
    Decoder decoder = {.arena = &image->arena};
    bool ok = file && place(&load->files, file)
                  ? phos_decode(&decoder, image->input.fd, file, error)
                  : fail_memory(error);
    phos_decoder_free(&decoder);
    return ok;
}

static int compare_placed(const void *left, const void *right) {
    const Placed *a = left, *b = right;
    if (a->group != b->group)
        return COMPARE(a->group, b->group);
    return a->id != b->id ? COMPARE(a->id, b->id) : strcmp(a->file->path, b->file->path);
}

int phos_compare_handle_to(const Handle *handle, uint32_t job, uint64_t type, uint64_t id) {
    if (handle->file.job != job)
        return COMPARE(handle->file.job, job);
    return handle->type != type ? COMPARE(handle->type, type) : COMPARE(handle->id, id);
}

// Of two with one key, the one whose name agrees comes first, and look-ups find that one.
static int compare_handles(const void *left, const void *right) {
    const Handle *a = *(Handle *const *)left, *b = *(Handle *const *)right;
    int order = phos_compare_handle_to(a, b->file.job, b->type, b->id);
    order = order ? order : COMPARE(a->file.named_id != a->id, b->file.named_id != b->id);
    return order ? order : COMPARE(a->file.pos, b->file.pos);
}

Handle *phos_find_handle(const Image *image, uint32_t job, uint64_t type, uint64_t id) {
    size_t low = 0, high = image->handles.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (phos_compare_handle_to(image->handles.items[middle], job, type, id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < image->handles.count &&
                 phos_compare_handle_to(image->handles.items[low], job, type, id) == 0;
    return found ? image->handles.items[low] : NULL;
}

static bool file_away(Image *image, PhosFile *file) {
    Job *job = &image->jobs.items[file->job];
    file->pos = (uint32_t)image->files.count;
    job->has_client_file |= file->role == ROLE_CLIENT;
    job->has_type[file->named_type] = true;
    if (job->kind == JOB_PRE_DUMP && (file->role == ROLE_CLIENT || file->role == ROLE_CALL))
        job->kind = JOB_DUMP;
    if (!vec_push(&image->files, file))
        return false;
    if (file->fault || file->role == ROLE_OTHER)
        return true;
    if (file->role == ROLE_HANDLE)
        return vec_push(&image->handles, (Handle *)file);
    if (file->role == ROLE_CALL)
        return vec_push(&image->calls, (Call *)file);
    job->client = (Client *)file;
    job->pid = job->client->pid <= INT64_MAX ? (int64_t)job->client->pid : UNKNOWN;
    return true;
}

static void link_views(const Image *image, Call *call) {
    for (View *view = call->views; view && view < call->views + call->view_count; view++) {
        Handle *handle = phos_find_handle(image, call->file.job, view->type, view->id);
        view->handle = handle;
        if (handle && view->direction == CREATE && !handle->creator)
            handle->creator = call;
        if (handle && view->direction == DELETE && !handle->deleter)
            handle->deleter = call;
    }
}

static bool put_in_order(Image *image, PlacedFiles *files) {
    vec_sort(files, compare_placed);
    for (size_t i = 0; i < files->count; i++)
        if (!file_away(image, files->items[i].file))
            return false;
    vec_sort(&image->handles, compare_handles);
    for (size_t i = 0; i < image->handles.count; i++)
        image->handles.items[i]->index = i;
    ApiCensus census = {0};
    for (size_t i = 0; i < image->calls.count; i++) {
        link_views(image, image->calls.items[i]);
        phos_count_api(&census, image->calls.items[i]->api_id);
    }
    if (!image->numbering_is_given)
        image->numbering = phos_guess_numbering(&census);
    return phos_api_names(&image->apis, image->numbering, &image->arena);
}

bool phos_load(Trace *trace, weft_error *error) {
    Image *image = trace->reader;
    image->files.count = image->handles.count = image->calls.count = 0; // of a try that failed
    Load load = {.image = image, .listed_last = true};
    bool ok =
        image->input.name ? load_single_file(&load, error) : load_folders(trace, &load, error);
    ok = ok && (put_in_order(image, &load.files) || fail_memory(error));
    vec_free(&load.files);
    return ok;
}
