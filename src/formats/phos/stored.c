#include "formats/phos/stored.h"

#include <fcntl.h>
#include <unistd.h>

#include "io/file.h"

static bool turn_to(Stored *stored, const char *path, weft_error *error) {
    if (stored->path && strcmp(stored->path, path) == 0)
        return true;
    phos_stored_close(stored);
    stored->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (stored->fd < 0)
        return fail_errno(error, "open", path);
    stored->path = strdup(path);
    if (!stored->path)
        close(stored->fd);
    return stored->path || fail_memory(error);
}

void phos_stored_close(Stored *stored) {
    if (stored->path)
        close(stored->fd);
    free(stored->path);
    *stored = (Stored){0};
}

bool phos_read(Stored *stored, const char *path, Extent extent, void *to, weft_error *error) {
    size_t got;
    if (!turn_to(stored, path, error) ||
        !file_read_at(stored->fd, path, extent.offset, to, extent.size, &got, error))
        return false;
    return got == extent.size ||
           fail(error, WEFT_ERROR_IO, "%s: byte %" PRIu64 ": the file ends before the state does",
                path, extent.offset + got);
}

bool phos_read_into(Stored *stored, const char *path, Extent extent, Buffer *to,
                    weft_error *error) {
    to->size = 0;
    if (!buffer_reserve(to, extent.size))
        return fail_memory(error);
    to->size = extent.size;
    return phos_read(stored, path, extent, to->data, error);
}

bool phos_copy(Stored *stored, const char *path, Extent extent, Sink *sink, weft_error *error) {
    for (uint64_t done = 0; done < extent.size; done += PHOS_BLOCK_SIZE) {
        Extent block = {extent.offset + done, MIN(extent.size - done, PHOS_BLOCK_SIZE)};
        char *to = buffer_reserve(&sink->buffer, block.size);
        if (!(to ? phos_read(stored, path, block, to, error) : fail_memory(error)))
            return false;
        sink->buffer.size += block.size;
        if (!sink_drain(sink, error))
            return false;
    }
    return true;
}
