#include "io/source.h"

#include "io/file.h"
#include "io/inflater.h"

#define BLOCK_SIZE (512 * KIB)
#define BLOCK_COUNT 16

typedef struct Block {
    size_t size; // less than BLOCK_SIZE in the last one
    uint64_t consumed;
    bool failed;
    char data[BLOCK_SIZE];
} Block;

// A ring of blocks that one thread fills and another empties.
typedef struct ReadAhead {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, emptied;
    size_t at; // in the block being emptied
    bool stopping;
    weft_error error;
    Block blocks[BLOCK_COUNT];
} ReadAhead;

struct Source {
    Input input;
    uint64_t given, consumed;
    Inflater *inflater;
    ReadAhead *ahead;
};

static void *fill_blocks(void *argument) {
    Source *source = argument;
    ReadAhead *ahead = source->ahead;
    for (bool more = true; more;) {
        Block *block = &ahead->blocks[ahead->filled % BLOCK_COUNT];
        block->failed =
            !inflater_read(source->inflater, block->data, BLOCK_SIZE, &block->size, &ahead->error);
        block->consumed = inflater_consumed(source->inflater);
        more = !block->failed && block->size == BLOCK_SIZE;
        pthread_mutex_lock(&ahead->lock);
        ahead->filled++;
        pthread_cond_signal(&ahead->changed);
        while (more && !ahead->stopping && ahead->filled - ahead->emptied == BLOCK_COUNT)
            pthread_cond_wait(&ahead->changed, &ahead->lock);
        more = more && !ahead->stopping;
        pthread_mutex_unlock(&ahead->lock);
    }
    return NULL;
}

static bool read_blocks(Source *source, char *to, size_t size, size_t *got, weft_error *error) {
    ReadAhead *ahead = source->ahead;
    for (*got = 0; *got < size;) {
        pthread_mutex_lock(&ahead->lock);
        if (ahead->at == BLOCK_SIZE) {
            ahead->at = 0;
            ahead->emptied++;
            pthread_cond_signal(&ahead->changed);
        }
        while (ahead->filled == ahead->emptied)
            pthread_cond_wait(&ahead->changed, &ahead->lock);
        pthread_mutex_unlock(&ahead->lock);
        const Block *block = &ahead->blocks[ahead->emptied % BLOCK_COUNT];
        if (block->failed) {
            *error = ahead->error;
            return false;
        }
        size_t count = MIN(size - *got, block->size - ahead->at);
        source->consumed = block->consumed;
        if (!count)
            break;
        memcpy(to + *got, block->data + ahead->at, count);
        ahead->at += count;
        *got += count;
    }
    return true;
}

// Without memory or a thread to spare, the source decompresses as it is read.
static void start_reading_ahead(Source *source) {
    ReadAhead *ahead = source->ahead = calloc(1, sizeof *ahead);
    if (!ahead)
        return;
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);
    if (pthread_create(&ahead->thread, NULL, fill_blocks, source) != 0) {
        free(ahead);
        source->ahead = NULL;
    }
}

Source *source_open(const Input *input, bool read_ahead, weft_error *error) {
    Source *source = calloc(1, sizeof *source);
    if (!source)
        return (void)fail_memory(error), NULL;
    source->input = *input;
    if (input->compression == COMPRESSION_NONE)
        return source;
    source->inflater = inflater_open(input, error);
    if (!source->inflater) {
        free(source);
        return NULL;
    }
    if (read_ahead)
        start_reading_ahead(source);
    return source;
}

void source_close(Source *source) {
    if (!source)
        return;
    ReadAhead *ahead = source->ahead;
    if (ahead) {
        pthread_mutex_lock(&ahead->lock);
        ahead->stopping = true;
        pthread_cond_signal(&ahead->changed);
        pthread_mutex_unlock(&ahead->lock);
        pthread_join(ahead->thread, NULL);
        pthread_cond_destroy(&ahead->changed);
        free(ahead);
    }
    inflater_close(source->inflater);
    free(source);
}

bool source_read(Source *source, char *to, size_t size, size_t *got, weft_error *error) {
    bool ok;
    if (source->ahead) {
        ok = read_blocks(source, to, size, got, error);
    } else if (source->inflater) {
        ok = inflater_read(source->inflater, to, size, got, error);
        source->consumed = inflater_consumed(source->inflater);
    } else {
        // Stopping at the size first seen keeps every scan of a growing file the same.
        size = MIN(size, source->input.size - source->given);
        ok =
            file_read_at(source->input.fd, source->input.name, source->given, to, size, got, error);
        source->consumed += *got;
    }
    source->given += *got;
    return ok;
}

bool source_append(Source *source, Buffer *to, size_t size, bool *ended, weft_error *error) {
    size_t got;
    char *room = buffer_reserve(to, size);
    if (!room)
        return fail_memory(error);
    if (!source_read(source, room, size, &got, error))
        return false;
    to->size += got;
    memset(room + got, 0, READ_SLACK);
    *ended = got < size;
    return true;
}

uint64_t source_consumed(const Source *source) {
    return source->consumed;
}

void source_report_damage(const Source *source, ProblemLog *log) {
    const Damage *damage = source->inflater ? inflater_damage(source->inflater) : NULL;
    if (damage && damage->message[0])
        problems_add(log, damage->kind, source->input.name, (int64_t)source->given, 1, "%s",
                     damage->message);
    else if (!damage && source->given < source->input.size)
        problems_add(log, &PROBLEM_TRUNCATED, source->input.name, (int64_t)source->given, 1,
                     "the file shrank while it was read");
}

bool source_head(const Input *input, size_t size, Buffer *head, weft_error *error) {
    bool ended;
    Source *source = source_open(input, false, error);
    bool ok = source && source_append(source, head, size, &ended, error);
    source_close(source);
    return ok;
}
