#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_set(weft_error *error, weft_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
}

void error_set_errno(weft_error *error, const char *action, const char *path) {
    char reason[128];
    // A closed pipe means that its reader has seen enough.
    error_set(error, errno == EPIPE ? WEFT_ERROR_CANCELLED : WEFT_ERROR_IO, "cannot %s %s: %s",
              action, path, strerror_r(errno, reason, sizeof reason));
}
