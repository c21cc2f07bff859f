// The views that are built in: one file of src/reports each, holding a comment and a SELECT.
#pragma once

#include "base/embedded.h"
#include "base/text.h"

extern const EmbeddedFile BUILT_IN_SQL[];

static inline weft_text view_name(const EmbeddedFile *file) {
    return (weft_text){file->name, strlen(file->name) - strlen(".sql")};
}
