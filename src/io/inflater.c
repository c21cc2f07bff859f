#include "io/inflater.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdio.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/text.h"
#include "io/file.h"

#define PACKED_SIZE TUNED(256 * KIB, 32 * KIB)
// ISA-L must see a member's header in one piece, and its extra field may be 64 KiB.
#define GZIP_HEADER_ROOM TUNED(80 * KIB, 16 * KIB)
#define ZSTD_LARGEST_WINDOW_LOG 31 // what `zstd --long` can write

struct Inflater {
    Input input;
    uint64_t read;  // from the file
    size_t at, end; // the unused part of `packed`
    bool file_ended, ended;
    bool between_frames;
    bool lacks_memory; // for a zstd frame's window, which is no fault of the file
    Damage damage;
    void (*settle)(void *context); // NULL unless sums may be deferred
    void *context;
    const char *unsummed; // where this read began, if the member's sum is deferred
    uint32_t sum;
    ZSTD_DCtx *zstd;
    struct inflate_state gzip;
    char packed[PACKED_SIZE];
};

Inflater *inflater_open(const Input *input, weft_error *error) {
    Inflater *inflater = calloc(1, sizeof *inflater);
    if (inflater && input->compression == COMPRESSION_ZSTD) {
        inflater->zstd = ZSTD_createDCtx();
        if (inflater->zstd) {
            ZSTD_DCtx_setParameter(inflater->zstd, ZSTD_d_windowLogMax, ZSTD_LARGEST_WINDOW_LOG);
        } else {
            free(inflater);
            inflater = NULL;
        }
    }
    if (!inflater)
        return (void)fail_memory(error), NULL;
    inflater->input = *input;
    inflater->between_frames = true;
    return inflater;
}

void inflater_close(Inflater *inflater) {
    if (inflater)
        ZSTD_freeDCtx(inflater->zstd);
    free(inflater);
}

uint64_t inflater_consumed(const Inflater *inflater) {
    return inflater->read - (inflater->end - inflater->at);
}

const Damage *inflater_damage(const Inflater *inflater) {
    return &inflater->damage;
}

void inflater_defer_sums(Inflater *inflater, void (*settle)(void *context), void *context) {
    inflater->settle = inflater->zstd ? NULL : settle;
    inflater->context = context;
}

bool inflater_owes_sum(const Inflater *inflater) {
    return inflater->unsummed != NULL;
}

void inflater_sum(Inflater *inflater, const char *bytes, size_t size) {
    inflater->sum = crc32_gzip_refl(inflater->sum, (const uint8_t *)bytes, size);
}

// Within a member's data, ISA-L can go on as if it were bare deflate.
static void defer_sum(Inflater *inflater, const char *to) {
    struct inflate_state *state = &inflater->gzip;
    if (!inflater->unsummed) {
        if (inflater->between_frames || !state->total_out ||
            state->block_state == ISAL_CHECKSUM_CHECK)
            return;
        inflater->sum = state->crc;
        state->crc_flag = ISAL_DEFLATE;
    }
    inflater->unsummed = to;
}

// Has ISA-L go on to the member's trailer.
static int check_deferred_sum(Inflater *inflater) {
    struct inflate_state *state = &inflater->gzip;
    inflater->settle(inflater->context);
    inflater_sum(inflater, inflater->unsummed,
                 (size_t)((char *)state->next_out - inflater->unsummed));
    inflater->unsummed = NULL;
    state->crc = inflater->sum;
    state->crc_flag = ISAL_GZIP;
    state->block_state = ISAL_CHECKSUM_CHECK;
    return isal_inflate(state);
}

static void stop(Inflater *inflater, const ProblemKind *kind, const char *reason) {
    inflater->ended = true;
    inflater->damage.kind = kind;
    snprintf(inflater->damage.message, sizeof inflater->damage.message,
             "the %s data stops at byte %" PRIu64 " of the compressed file: %s",
             inflater->zstd ? "zstd" : "gzip", inflater_consumed(inflater), reason);
}

static bool top_up(Inflater *inflater, size_t wanted, weft_error *error) {
    size_t left = inflater->end - inflater->at, got;
    if (left >= wanted || inflater->file_ended)
        return true;
    memmove(inflater->packed, inflater->packed + inflater->at, left);
    if (!file_read_at(inflater->input.fd, inflater->input.name, inflater->read,
                      inflater->packed + left, PACKED_SIZE - left, &got, error))
        return false;
    inflater->read += got;
    inflater->at = 0;
    inflater->end = left + got;
    inflater->file_ended = inflater->end < PACKED_SIZE;
    return true;
}

// Each step returns the number of bytes it made.
static size_t gzip_step(Inflater *inflater, char *to, size_t size) {
    struct inflate_state *state = &inflater->gzip;
    if (inflater->between_frames) {
        if (inflater->packed[inflater->at] == '\0') {
            inflater->at++; // tapes and some copiers pad with zeros, which gzip passes over too
            return 0;
        }
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP;
    }
    state->next_in = (uint8_t *)inflater->packed + inflater->at;
    state->avail_in = (uint32_t)(inflater->end - inflater->at);
    state->next_out = (uint8_t *)to;
    state->avail_out = (uint32_t)MIN(size, 1024 * MIB);
    int result = isal_inflate(state);
    if (inflater->unsummed && result >= 0 && state->block_state == ISAL_BLOCK_FINISH)
        result = check_deferred_sum(inflater);
    inflater->at = inflater->end - state->avail_in;
    inflater->between_frames = state->block_state == ISAL_BLOCK_FINISH;
    if (result == ISAL_INCORRECT_CHECKSUM)
        stop(inflater, &PROBLEM_CORRUPT, "its checksum is wrong, so earlier records may be too");
    else if (result == ISAL_INVALID_WRAPPER || result == ISAL_UNSUPPORTED_METHOD)
        stop(inflater, &PROBLEM_CORRUPT, "what follows is not gzip");
    else if (result < 0)
        stop(inflater, &PROBLEM_CORRUPT, "it is corrupt");
    return (size_t)((char *)state->next_out - to);
}

static size_t zstd_step(Inflater *inflater, char *to, size_t size) {
    ZSTD_inBuffer in = {inflater->packed, inflater->end, inflater->at};
    // A failing call does not say how much it made, so little is asked of each.
    ZSTD_outBuffer out = {to, MIN(size, 32 * KIB), 0};
    size_t result = ZSTD_decompressStream(inflater->zstd, &out, &in);
    inflater->at = in.pos;
    inflater->between_frames = result == 0;
    inflater->lacks_memory = ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation;
    if (ZSTD_isError(result) && !inflater->lacks_memory)
        stop(inflater, &PROBLEM_CORRUPT, ZSTD_getErrorName(result));
    return out.pos;
}

bool inflater_read(Inflater *inflater, char *to, size_t size, size_t *got, weft_error *error) {
    if (inflater->settle)
        defer_sum(inflater, to);
    for (*got = 0; *got < size && !inflater->ended;) {
        if (!top_up(inflater, inflater->between_frames ? GZIP_HEADER_ROOM : 1, error))
            return false;
        bool starved = inflater->at == inflater->end;
        if (starved && inflater->between_frames) {
            inflater->ended = true;
            break;
        }
        size_t made = (inflater->zstd ? zstd_step : gzip_step)(inflater, to + *got, size - *got);
        if (inflater->lacks_memory)
            return fail_memory(error);
        *got += made;
        if (starved && !made && !inflater->between_frames && !inflater->ended)
            stop(inflater, &PROBLEM_TRUNCATED, "the file is cut short");
    }
    return true;
}
