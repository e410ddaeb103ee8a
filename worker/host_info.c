#include "worker/host_info.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/mpi/message.h"
#include "common/records/backend.h"
#include "common/util/file.h"
#include "worker/gpus/gpu_list.h"

enum {
    MAX_CPUS = 8192,
    SYSTEM_FILE_LIMIT = 16 << 20
};

/* Takes over the path. Gives "" for a file that cannot be read; the caller frees it. */
static char *read_system_file(char *path) {
    struct text text = {0};
    struct error ignored = {0};
    file_read(path, SYSTEM_FILE_LIMIT, &text, &ignored);
    free(path);
    return text_take(&text);
}

/* Takes over the path of a file that holds a list such as 0-3,8. */
static cJSON *read_cpu_list(char *path) {
    char *list = read_system_file(path), *end;
    cJSON *cpus = cJSON_CreateArray();
    for (const char *at = list; *at >= '0' && *at <= '9'; at = end + (*end == ',')) {
        long first = strtol(at, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
            cJSON_AddItemToArray(cpus, cJSON_CreateNumber((double)cpu));
    }
    free(list);
    return cpus;
}

static cJSON *find_cores(void) {
    cpu_set_t left[MAX_CPUS / CPU_SETSIZE] = {0};
    sched_getaffinity(getpid(), sizeof left, left);
    cJSON *cores = cJSON_CreateArray();
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof left, left))
            continue;
        cJSON *core = cJSON_CreateArray(), *sibling;
        cJSON *siblings = read_cpu_list(
            text_format("/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list", cpu));
        cJSON_AddItemToArray(siblings, cJSON_CreateNumber((double)cpu));
        cJSON_ArrayForEach (sibling, siblings) {
            if (CPU_ISSET_S((size_t)sibling->valueint, sizeof left, left))
                cJSON_AddItemToArray(core, cJSON_CreateNumber(sibling->valueint));
            CPU_CLR_S((size_t)sibling->valueint, sizeof left, left);
        }
        cJSON_Delete(siblings);
        cJSON_AddItemToArray(cores, core);
    }
    return cores;
}

static char *find_cpu_name(void) {
    char *info = read_system_file(text_copy("/proc/cpuinfo"));
    const char *line = strstr(info, "model name"), *value = line ? strchr(line, ':') : NULL;
    struct utsname system;
    uname(&system);
    const char *start = value ? value + 1 + strspn(value + 1, " ") : system.machine;
    size_t length = strcspn(start, "\n");
    while (length && start[length - 1] == ' ')
        length--;
    char *name = text_format("%.*s", (int)length, start);
    free(info);
    return name;
}

/* The tightest limit from this process's control group up, in the hierarchy that `marker` names. */
static double cgroup_limit(const char *groups, const char *marker, const char *root,
                           const char *file) {
    const char *found = strstr(groups, marker);
    const char *path = found ? found + strlen(marker) : "";
    char *group = text_format("/%.*s", (int)strcspn(path, "\n"), path);
    double limit = INFINITY;
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        *cut = '\0';
        char *value = read_system_file(text_format("%s%s/%s", root, group, file));
        double bytes = strtod(value, NULL);
        limit = bytes > 0 ? fmin(limit, bytes) : limit;
        free(value);
    }
    free(group);
    return limit;
}

static double environment_number(const char *name) {
    const char *value = getenv(name);
    return value ? strtod(value, NULL) : 0;
}

static double find_memory(void) {
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    char *groups = read_system_file(text_copy("/proc/self/cgroup"));
    bytes = fmin(bytes, cgroup_limit(groups, "0::/", "/sys/fs/cgroup", "memory.max"));
    bytes = fmin(
        bytes, cgroup_limit(groups, ":memory:/", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"));
    free(groups);
    double granted_mb =
        fmax(environment_number("SLURM_MEM_PER_NODE"),
             environment_number("SLURM_MEM_PER_CPU") * environment_number("SLURM_CPUS_ON_NODE"));
    return granted_mb > 0 ? fmin(bytes, granted_mb * 0x1p20) : bytes;
}

static const char *find_given_gpus(void) {
    static const char *const slurm[] = {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS"};
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        return *visible && *visible != '-' && !text_equal(visible, "NoDevFiles")
                   ? "CUDA_VISIBLE_DEVICES"
                   : NULL;
    for (size_t i = 0; i < COUNT_OF(slurm); i++) {
        const char *value = getenv(slurm[i]);
        if (value && *value)
            return slurm[i];
    }
    return environment_number("SLURM_GPUS_ON_NODE") > 0 ? "SLURM_GPUS_ON_NODE" : NULL;
}

static void add_gpus(cJSON *hello) {
    cJSON *list = gpus_list(), *gpus = cJSON_DetachItemFromObject(list, "gpus"), *gpu;
    cJSON_ArrayForEach (gpu, gpus)
        json_set(gpu, "near",
                 read_cpu_list(text_format("/sys/bus/pci/devices/%s/local_cpulist",
                                           json_text(gpu, "bus", ""))));
    json_set(hello, "gpus", gpus);
    cJSON_AddStringToObject(hello, "driver", json_text(list, "driver", ""));
    cJSON_AddStringToObject(hello, "reason", json_text(list, "reason", "the driver lists none"));
    const char *given = find_given_gpus();
    if (given)
        cJSON_AddStringToObject(hello, "given_gpus", given);
    cJSON_Delete(list);
}

static void add_backends(cJSON *backends, const cJSON *names, cJSON *known) {
    const cJSON *name;
    cJSON_ArrayForEach (name, names) {
        const struct backend *backend =
            cJSON_IsString(name) ? backend_find(name->valuestring) : NULL;
        if (backend)
            json_set(backends, backend->name,
                     cJSON_Duplicate(backend_describe(backend, known), true));
    }
}

cJSON *host_info_gather(const cJSON *survey) {
    char host[HOST_NAME_MAX + 1] = "", *cpu = find_cpu_name();
    gethostname(host, sizeof host - 1);
    const char *device_class = getenv("BATCHSWEEP_DEVICE_CLASS");
    cJSON *hello = message_new(MESSAGE_HELLO);
    cJSON_AddStringToObject(hello, "version", BATCHSWEEP_VERSION);
    cJSON_AddStringToObject(hello, "host", host);
    if (device_class && *device_class)
        cJSON_AddStringToObject(hello, "device_class", device_class);
    cJSON_AddStringToObject(hello, "cpu", cpu);
    cJSON_AddNumberToObject(hello, "memory_bytes", find_memory());
    json_set(hello, "cores", find_cores());
    add_gpus(hello);
    cJSON *known = cJSON_CreateObject(), *backends = cJSON_AddObjectToObject(hello, "backends");
    add_backends(backends, json_get(survey, "backends"), known);
    if (json_get(hello, "gpus")->child)
        add_backends(backends, json_get(survey, "gpu_backends"), known);
    cJSON_Delete(known);
    free(cpu);
    return hello;
}
