#include "formats/perfetto/chunks.h"

#define MAX_HELPERS 6
#define SLOTS_PER_THREAD 4
#define SMALL_INPUT (256 * KIB) // not worth starting a thread for
#define LARGE_BLOCK (4 * MIB)   // its memory is given back after use

typedef struct Slot {
    _Alignas(64) Chunk chunk;
    bool is_ready;
    weft_error error;
} Slot;

struct Chunks {
    ChunkRequest request;
    Packets *packets;
    int64_t pos;
    size_t next_place;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t begun, given, released; // counts of chunks
    bool is_framing, has_ended, is_stopping;

    pthread_t helpers[MAX_HELPERS];
    size_t helper_count, slot_count;
    Slot slots[(MAX_HELPERS + 1) * SLOTS_PER_THREAD];
};

static bool can_begin(const Chunks *chunks) {
    return !chunks->is_framing && !chunks->has_ended &&
           chunks->begun - chunks->released < chunks->slot_count;
}

static bool frame(Chunks *chunks, Slot *slot, size_t number) {
    Chunk *chunk = &slot->chunk;
    if (!packets_next(chunks->packets, &chunk->block, &slot->error) || !chunk->block.frames.count)
        return false;
    const ChunkRequest *request = &chunks->request;
    Frame first = chunk->block.frames.items[0], last = vec_last(&chunk->block.frames);
    // In a plain file a record's pos is its offset. Compressed packets push it further on.
    chunk->pos = MAX(chunks->pos - first.start, chunk->block.offset);
    chunks->pos = chunk->pos + last.start + last.size + 1;
    chunk->number = number;
    chunk->consumed = packets_consumed(chunks->packets);
    chunk->detail = number < request->detail_count ? request->details[number] : request->detail;
    return true;
}

static bool choose_place(Chunks *chunks, Chunk *chunk) {
    const ChunkRequest *request = &chunks->request;
    size_t number = chunks->next_place;
    while (number < request->detail_count && request->details[number] & DECODE_NOTHING)
        number++;
    chunk->block.frames.count = 0;
    if (number == request->detail_count)
        return false;
    chunks->next_place = number + 1;
    chunk->number = number;
    chunk->pos = request->places[number].offset;
    chunk->consumed = (uint64_t)chunk->pos + request->places[number].size;
    chunk->detail = request->details[number];
    return true;
}

// Called with the lock held, which it gives up meanwhile. One thread frames at a time.
static void prepare_one(Chunks *chunks) {
    size_t number = chunks->begun++;
    Slot *slot = &chunks->slots[number % chunks->slot_count];
    chunks->is_framing = true;
    pthread_mutex_unlock(&chunks->lock);
    const ChunkRequest *request = &chunks->request;
    Chunk *chunk = &slot->chunk;
    if (chunk->block.bytes.capacity > LARGE_BLOCK)
        chunk_free(chunk);
    bool has_packets = request->places ? choose_place(chunks, chunk) : frame(chunks, slot, number);
    pthread_mutex_lock(&chunks->lock);
    chunks->is_framing = false;
    chunks->has_ended = !has_packets;
    pthread_cond_broadcast(&chunks->changed);
    pthread_mutex_unlock(&chunks->lock);
    if (has_packets && request->places)
        has_packets = packet_block_read(&chunk->block, request->input,
                                        request->places[chunk->number], &slot->error);
    if (has_packets && !decode_chunk(chunk))
        (void)fail_memory(&slot->error);
    pthread_mutex_lock(&chunks->lock);
    slot->is_ready = true;
    pthread_cond_broadcast(&chunks->changed);
}

static void *help(void *argument) {
    Chunks *chunks = argument;
    pthread_mutex_lock(&chunks->lock);
    while (!chunks->is_stopping && !chunks->has_ended) {
        if (can_begin(chunks))
            prepare_one(chunks);
        else
            pthread_cond_wait(&chunks->changed, &chunks->lock);
    }
    pthread_mutex_unlock(&chunks->lock);
    return NULL;
}

Chunks *chunks_open(const ChunkRequest *request, weft_error *error) {
    Chunks *chunks = aligned_alloc(_Alignof(Chunks), sizeof *chunks);
    if (!chunks)
        return (void)fail_memory(error), NULL;
    size_t helpers =
        request->input->size < SMALL_INPUT ? 0 : MIN(MAX(request->threads, 1) - 1, MAX_HELPERS);
    *chunks = (Chunks){
        .request = *request,
        .packets = packets_open(request->input, request->log, error),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .slot_count = helpers ? (helpers + 1) * SLOTS_PER_THREAD : 1,
    };
    if (!chunks->packets) {
        free(chunks);
        return NULL;
    }
    while (chunks->helper_count < helpers &&
           pthread_create(&chunks->helpers[chunks->helper_count], NULL, help, chunks) == 0)
        chunks->helper_count++;
    return chunks;
}

void chunks_close(Chunks *chunks) {
    if (!chunks)
        return;
    pthread_mutex_lock(&chunks->lock);
    chunks->is_stopping = true;
    pthread_cond_broadcast(&chunks->changed);
    pthread_mutex_unlock(&chunks->lock);
    for (size_t i = 0; i < chunks->helper_count; i++)
        pthread_join(chunks->helpers[i], NULL);
    for (size_t i = 0; i < chunks->slot_count; i++)
        chunk_free(&chunks->slots[i].chunk);
    pthread_cond_destroy(&chunks->changed);
    packets_close(chunks->packets);
    free(chunks);
}

bool chunks_next(Chunks *chunks, const Chunk **chunk, weft_error *error) {
    Slot *slot = &chunks->slots[chunks->given % chunks->slot_count];
    pthread_mutex_lock(&chunks->lock);
    if (chunks->released < chunks->given) {
        chunks->slots[chunks->released++ % chunks->slot_count].is_ready = false;
        pthread_cond_broadcast(&chunks->changed);
    }
    while (!slot->is_ready) {
        if (can_begin(chunks))
            prepare_one(chunks);
        else
            pthread_cond_wait(&chunks->changed, &chunks->lock);
    }
    bool has_packets = !slot->error.status && slot->chunk.block.frames.count;
    chunks->given += has_packets;
    pthread_mutex_unlock(&chunks->lock);
    *chunk = has_packets ? &slot->chunk : NULL;
    if (slot->error.status)
        *error = slot->error;
    return !slot->error.status;
}
