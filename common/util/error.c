#include "common/util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/util/text.h"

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
    struct text text = {0};
    va_list args;
    va_start(args, format);
    text_vaddf(&text, format, args);
    va_end(args);
    text_addf(&text, ": %s", error->message);
    snprintf(error->message, sizeof error->message, "%s", text.data);
    free(text.data);
}
