// One spelling for the names of GPU activity, whichever profiler wrote them.
#pragma once

#include "base/buffer.h"
#include "base/map.h"

// Without a version suffix such as _v3020 or _v2.
weft_text gpu_call_name(weft_text name);
// HtoD, DtoH and so on, where `kind` ends in such a direction in any case; otherwise `kind`.
weft_text gpu_copy_kind(weft_text kind, char room[4]);

// Remembers recent answers. A zeroed one is ready.
typedef struct Demangler {
    Map known;
    bool failed; // memory ran out, so a name stayed mangled
} Demangler;

// The result is valid until the next call. A name that is not mangled comes back as it is.
weft_text demangle(Demangler *demangler, weft_text name);
void demangler_free(Demangler *demangler);
