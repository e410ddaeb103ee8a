#include "worker/probes/cuda/nccl_log.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>

void nccl_log_open(struct nccl_log *log) {
    int fd = getenv("NCCL_DEBUG_FILE") ? -1 : memfd_create("nccl-log", MFD_CLOEXEC);
    if (fd < 0 || !(log->file = fdopen(fd, "r")))
        return;
    char *path = text_format("/proc/self/fd/%d", fd);
    const char *level = getenv("NCCL_DEBUG");
    setenv("NCCL_DEBUG_FILE", path, true);
    setenv("NCCL_DEBUG", "INFO", !level || strcasecmp(level, "TRACE") != 0);
    /* Neither of these logs during a collective, once the links are up. */
    setenv("NCCL_DEBUG_SUBSYS", "INIT,ENV", false);
    free(path);
}

void nccl_log_close(struct nccl_log *log) {
    nccl_log_read(log);
    if (log->file)
        fclose(log->file);
    strings_free(&log->transports);
    free(log->warning);
}

/* `route` ends a line such as "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/3/GDRDMA". The numbers
 * of adapters and channels are dropped. */
static void add_transport(struct nccl_log *log, char *route) {
    struct text name = {0};
    char *rest = NULL;
    for (const char *part = strtok_r(route, "/", &rest); part; part = strtok_r(NULL, "/", &rest))
        if (!strchr("0123456789", *part))
            text_addf(&name, "%s%s", name.length ? "/" : "", part);
    if (name.length && !strings_has(&log->transports, name.data))
        strings_add(&log->transports, name.data);
    free(name.data);
}

static void read_line(struct nccl_log *log, char *line) {
    static const char WARNING[] = "NCCL WARN ", VIA[] = " via ";
    line[strcspn(line, "\n")] = '\0';
    char *warning = strstr(line, WARNING), *via = strstr(line, VIA);
    if (warning) {
        log->out_of_memory |= strstr(warning, "out of memory") || strstr(warning, "CUDA calloc");
        if (!log->warning)
            log->warning = text_copy(warning + strlen(WARNING));
    } else if (via && (strstr(line, "INFO Channel ") || strstr(line, "INFO CollNet "))) {
        add_transport(log, via + strlen(VIA));
    }
}

void nccl_log_read(struct nccl_log *log) {
    char *line = NULL;
    size_t capacity = 0;
    free(log->warning);
    log->warning = NULL;
    log->out_of_memory = false;
    if (!log->file)
        return;
    clearerr(log->file);
    while (getline(&line, &capacity, log->file) > 0) {
        fputs(line, stderr);
        read_line(log, line);
    }
    free(line);
}
