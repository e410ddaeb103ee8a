#include "worker/probes/kit/host_memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* 0 if the key is absent. */
static int64_t status_bytes(const char *key) {
    FILE *file = fopen("/proc/self/status", "re");
    if (!file)
        return 0;
    int64_t bytes = 0;
    char line[256];
    while (!bytes && fgets(line, sizeof line, file))
        if (text_starts_with(line, key))
            bytes = strtoll(line + strlen(key), NULL, 10) * 1024;
    fclose(file);
    return bytes;
}

bool host_memory_limit(int64_t bytes, struct reply *reply) {
    if (bytes <= 0)
        return true;
    /* The limit counts address space, of which OpenBLAS alone reserves 128 MiB a thread and uses
     * little. Such untouched space should not count against the model. */
    int64_t untouched = status_bytes("VmData:") - status_bytes("RssAnon:");
    rlim_t wanted = (rlim_t)(untouched > 0 ? bytes + untouched : bytes);
    struct rlimit limit;
    bool ok = getrlimit(RLIMIT_DATA, &limit) == 0;
    if (ok && wanted < limit.rlim_cur) {
        limit.rlim_cur = wanted;
        ok = setrlimit(RLIMIT_DATA, &limit) == 0;
    }
    return ok || reply_failed(reply, "cannot set the memory limit: %s", strerror(errno));
}

void host_memory_reset_peak(void) {
    FILE *file = fopen("/proc/self/clear_refs", "we");
    if (file) {
        fputs("5", file);
        fclose(file);
    }
}

void host_memory_report_peak(struct reply *reply) {
    int64_t peak = status_bytes("VmHWM:");
    if (peak)
        reply_number(reply, "memory_bytes", (double)peak);
}
