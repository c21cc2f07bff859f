// Buffered output. A file takes its name only when it is finished, so it appears whole or not at
// all.
#pragma once

#include "io/deflater.h"

#define SINK_FLUSH_SIZE (256 * KIB)

typedef struct Sink {
    Buffer buffer; // append here, then call sink_drain
    const char *name;
    int fd;
    char *final_path;   // NULL when writing straight to a pipe or device
    char *partial_path; // NULL while the file has no name
    Deflater *deflater;
    Buffer packed;
} Sink;

// "-" is standard output. A name that ends in .gz or .zst compresses.
bool sink_open(Sink *sink, const char *path, weft_error *error);
bool sink_flush(Sink *sink, weft_error *error);

// Writes the buffer out once there is enough of it.
static inline bool sink_drain(Sink *sink, weft_error *error) {
    return (sink->buffer.size < SINK_FLUSH_SIZE && !sink->buffer.failed) || sink_flush(sink, error);
}

bool sink_finish(Sink *sink, weft_error *error);
// Discards a file that was not finished.
void sink_close(Sink *sink);
