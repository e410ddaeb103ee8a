#include "worker/reaper/log_tail.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void keep_tail(struct log_tail *log, const char *bytes, size_t length) {
    size_t room = sizeof log->tail - 1;
    size_t added = length < room ? length : room;
    size_t kept = log->length + added > room ? room - added : log->length;
    memmove(log->tail, log->tail + log->length - kept, kept);
    for (size_t i = 0; i < added; i++) {
        char byte = bytes[length - added + i];
        log->tail[kept + i] = byte ? byte : ' ';
    }
    log->length = kept + added;
}

FILE *log_tail_open(const char *path) {
    return fdopen(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666), "a");
}

bool log_tail_copy(struct log_tail *log, int fd) {
    char block[1 << 16];
    ssize_t got = read(fd, block, sizeof block);
    if (got <= 0)
        return false;
    keep_tail(log, block, (size_t)got);
    if (!log->file)
        log->file = log_tail_open(log->path);
    if (log->file && ftell(log->file) < REAPER_LOG_LIMIT) {
        fwrite(block, 1, (size_t)got, log->file);
        fflush(log->file);
    } else {
        log->dropped += (size_t)got;
    }
    return true;
}

void log_tail_close(struct log_tail *log) {
    if (!log->file)
        return;
    if (log->dropped)
        fprintf(log->file, "\nbatchsweep: the log is full; of %zu more bytes, the last were:\n%s\n",
                log->dropped, log->tail);
    fclose(log->file);
}
