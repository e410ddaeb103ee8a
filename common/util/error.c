#include "common/util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_record(struct error *error, enum status status, const char *format, ...) {
    if (error->status != STATUS_DONE)
        return;
    error->status = status;
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
}

void error_prefix(struct error *error, const char *format, ...) {
    char context[sizeof error->message];
    struct error old = *error;
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    error->status = STATUS_DONE;
    error_record(error, old.status, "%s: %s", context, old.message);
}

void error_append(struct error *error, const char *format, ...) {
    size_t length = strlen(error->message);
    va_list args;
    va_start(args, format);
    vsnprintf(error->message + length, sizeof error->message - length, format, args);
    va_end(args);
}
