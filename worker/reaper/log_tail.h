/* Copies a probe's output to its log, up to a limit, and keeps its last bytes. */
#ifndef BATCHSWEEP_REAPER_LOG_TAIL_H
#define BATCHSWEEP_REAPER_LOG_TAIL_H

#include <stdbool.h>
#include <stdio.h>

enum {
    REAPER_LOG_LIMIT = 16 << 20,
    REAPER_TAIL_SIZE = 2048
};

/* Start from {.path = ...}, which is borrowed. The file is created at the first output. */
struct log_tail {
    const char *path;
    FILE *file;
    size_t dropped, length;
    char tail[REAPER_TAIL_SIZE];
};

/* Opens a log for appending, or gives NULL. It does not wait, as fopen would for a FIFO. */
FILE *log_tail_open(const char *path);

/* Reads once. False at the end of the output, or if a non-blocking fd has nothing to read. */
bool log_tail_copy(struct log_tail *log, int fd);

/* If output was dropped, says so in the log and adds its end. */
void log_tail_close(struct log_tail *log);

#endif
