#include "worker/probes/kit/host_memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* AddressSanitizer maps terabytes of shadow memory, which would count against any limit. */
extern void __asan_init(void) __attribute__((weak)); // NOLINT(bugprone-reserved-identifier)

bool host_memory_limit(int64_t bytes, struct reply *reply) {
    struct rlimit limit;
    if (bytes <= 0 || __asan_init || getrlimit(RLIMIT_DATA, &limit) != 0 ||
        limit.rlim_cur <= (rlim_t)bytes)
        return true;
    limit.rlim_cur = (rlim_t)bytes;
    if (setrlimit(RLIMIT_DATA, &limit) != 0)
        return reply_failed(reply, "cannot set the memory limit: %s", strerror(errno));
    return true;
}

void host_memory_reset_peak(void) {
    FILE *file = fopen("/proc/self/clear_refs", "we");
    if (file) {
        fputs("5", file);
        fclose(file);
    }
}

void host_memory_report_peak(struct reply *reply) {
    static const char key[] = "VmHWM:";
    FILE *file = fopen("/proc/self/status", "re");
    if (!file)
        return;
    char line[256];
    while (fgets(line, sizeof line, file))
        if (text_starts_with(line, key)) {
            reply_number(reply, "memory_bytes", strtod(line + strlen(key), NULL) * 1024);
            break;
        }
    fclose(file);
}
