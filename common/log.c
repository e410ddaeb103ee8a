#include "common/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/text.h"

static void print_line(const char *prefix, const char *line) {
    char *safe = text_printable(line);
    /* On a terminal, a progress bar may stand on the current line. */
    fprintf(stderr, "%s%s%s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", prefix, safe);
    free(safe);
}

static void print_formatted(const char *prefix, const char *format, va_list args) {
    struct text line = {0};
    text_vaddf(&line, format, args);
    print_line(prefix, line.data);
    free(line.data);
}

void log_info(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_formatted("", format, args);
    va_end(args);
}

void log_warning(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_formatted("warning: ", format, args);
    va_end(args);
}

enum status log_error(const struct error *error) {
    print_line("batchsweep: ", error->message);
    return error->status;
}
