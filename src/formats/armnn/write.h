// The two halves of the Arm NN writer.
#pragma once

#include "formats/format.h"

// Writes back the streams that the armnn_* tables hold.
bool armnn_write_streams(Conversion *conversion, Sink *sink, size_t *streams, weft_error *error);
// Writes the catalog's `counter` table as one stream, unless it has no row that fits.
bool armnn_write_counters(Catalog *catalog, Sink *sink, Buffer *notes, size_t *streams,
                          weft_error *error);
