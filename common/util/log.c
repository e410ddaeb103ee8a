#include "common/util/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/text.h"

bool log_is_terminal(void) {
    if (isatty(STDERR_FILENO))
        return true;
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    struct stat info;
    if (!rank || fstat(STDERR_FILENO, &info) != 0 || !S_ISFIFO(info.st_mode))
        return false;
    char link[64], target[64] = "";
    snprintf(link, sizeof link, "/proc/%d/fd/2", (int)getppid());
    return readlink(link, target, sizeof target - 1) > 0 && text_starts_with(target, "/dev/pts/");
}

static void print_line(const char *prefix, const char *line) {
    char *safe = text_printable(line);
    /* On a terminal, a progress bar may occupy the current line. */
    fprintf(stderr, "%s%s%s\n", log_is_terminal() ? "\r\033[K" : "", prefix, safe);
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
