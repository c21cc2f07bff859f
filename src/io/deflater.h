// Compresses a stream of bytes as gzip or zstd.
#pragma once

#include "base/buffer.h"
#include "io/input.h"

typedef struct Deflater Deflater;

// NULL when memory runs out.
Deflater *deflater_open(Compression compression);
// Appends to `packed`. The call with `last` ends the stream.
bool deflater_add(Deflater *deflater, weft_text plain, bool last, Buffer *packed,
                  weft_error *error);
void deflater_close(Deflater *deflater);
