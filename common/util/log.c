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

void log_line(const char *prefix, const char *format, ...) {
    struct text line = {0};
    TEXT_ADD_ARGUMENTS(&line, format);
    char *safe = text_printable(line.data);
    /* On a terminal, a progress bar may occupy the current line. */
    fprintf(stderr, "%s%s%s\n", log_is_terminal() ? "\r\033[K" : "", prefix, safe);
    free(safe);
    free(line.data);
}

enum status log_error(const struct error *error) {
    log_line("batchsweep: ", "%s", error->message);
    return error->status;
}
