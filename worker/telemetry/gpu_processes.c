#include "worker/telemetry/gpu_processes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_GENERATIONS = 64
};

/* 0 if the process is not to be seen. */
static pid_t parent_of(pid_t pid) {
    char path[32], line[256];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    /* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
    const char *rest = strrchr(line, ')');
    return rest && strlen(rest) > 4 ? (pid_t)strtol(rest + 4, NULL, 10) : 0;
}

static bool descends_from(pid_t pid, pid_t reaper) {
    for (int generation = 0; pid > 0 && generation < MAX_GENERATIONS; generation++) {
        if (pid == reaper)
            return true;
        pid = parent_of(pid);
    }
    return false;
}

struct gpu_processes gpu_processes_sort(const struct nvml_process *processes, size_t count,
                                        pid_t reaper) {
    struct gpu_processes gpu_processes = {0};
    for (size_t i = 0; i < count; i++) {
        if (count > 1 && !descends_from((pid_t)processes[i].pid, reaper))
            gpu_processes.others++;
        else if (processes[i].memory_bytes != NVML_NOT_AVAILABLE)
            gpu_processes.own_bytes += (int64_t)processes[i].memory_bytes;
    }
    if (count > 0 && gpu_processes.others == (int64_t)count)
        gpu_processes.others--;
    return gpu_processes;
}
