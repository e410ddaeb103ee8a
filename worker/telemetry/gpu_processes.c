#include "worker/telemetry/gpu_processes.h"

#include "worker/reaper/process_tree.h"

struct gpu_processes gpu_processes_classify(const struct nvml_process *processes, size_t count,
                                            pid_t reaper) {
    struct gpu_processes found = {0};
    for (size_t i = 0; i < count; i++) {
        if (count > 1 && !process_tree_contains(reaper, (pid_t)processes[i].pid))
            found.others++;
        else if (processes[i].memory_bytes != NVML_NOT_AVAILABLE)
            found.own_bytes += (int64_t)processes[i].memory_bytes;
    }
    if (count > 0 && found.others == (int64_t)count)
        found.others--;
    return found;
}
