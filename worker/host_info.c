#include "worker/host_info.h"

#include <hwloc.h>
#include <hwloc/linux.h>
#include <limits.h>
#include <math.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/records/backend.h"
#include "common/util/child.h"
#include "common/util/file.h"
#include "worker/gpus/gpu_list.h"

enum {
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

static char *print_cpus(hwloc_const_cpuset_t cpus) {
    char *list = NULL;
    return hwloc_bitmap_list_asprintf(&list, cpus) < 0 ? text_copy("") : list;
}

/* Finds none if hwloc cannot read the topology; the probes then run unpinned, with one thread. */
static void find_cores(struct strings *cores) {
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology))
        return;
    hwloc_cpuset_t left = hwloc_bitmap_alloc(), core = hwloc_bitmap_alloc();
    /* The x86 component would bind this thread to every CPU in turn. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    /* Unlike hwloc_get_cpubind, this works where HWLOC_XMLFILE supplies the topology. */
    if (!hwloc_topology_load(topology))
        hwloc_linux_get_tid_cpubind(topology, getpid(), left);
    for (int cpu = -1; (cpu = hwloc_bitmap_next(left, cpu)) >= 0;) {
        hwloc_bitmap_only(core, (unsigned)cpu);
        hwloc_obj_t found =
            hwloc_get_next_obj_covering_cpuset_by_type(topology, core, HWLOC_OBJ_CORE, NULL);
        if (found)
            hwloc_bitmap_and(core, found->cpuset, left);
        char *list = print_cpus(core);
        strings_add(cores, list);
        free(list);
        hwloc_bitmap_andnot(left, left, core);
    }
    hwloc_bitmap_free(core);
    hwloc_bitmap_free(left);
    hwloc_topology_destroy(topology);
}

static void find_local_cpus(const char *pci_bus, struct gpu_info *gpu) {
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    char *path = text_format("/sys/bus/pci/devices/%s/local_cpus", pci_bus);
    hwloc_linux_read_path_as_cpumask(path, cpus);
    char *list = print_cpus(cpus);
    record_set_text(&gpu->local_cpus, list);
    free(list);
    free(path);
    hwloc_bitmap_free(cpus);
}

/* Stored curves are identified by this name. hwloc's differs from it on some architectures. */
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

/* The lowest limit of this process's cgroup and its parents, in the hierarchy named `marker`. */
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

/* How many GPUs CUDA_VISIBLE_DEVICES names; -1 if it is not set. */
static int count_visible_gpus(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (!visible)
        return -1;
    int count = *visible && *visible != '-' && !text_equal(visible, "NoDevFiles");
    for (; count && *visible; visible++)
        count += *visible == ',';
    return count;
}

static const char *find_given_gpus(void) {
    static const char *const slurm[] = {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS"};
    if (count_visible_gpus() > 0)
        return "CUDA_VISIBLE_DEVICES";
    for (size_t i = 0; i < COUNT_OF(slurm); i++) {
        const char *value = getenv(slurm[i]);
        if (value && *value)
            return slurm[i];
    }
    return environment_number("SLURM_GPUS_ON_NODE") > 0 ? "SLURM_GPUS_ON_NODE" : NULL;
}

static void add_gpus(struct host_info *info) {
    cJSON *list = gpus_list();
    const cJSON *gpus = json_get(list, "gpus"), *item;
    cJSON_ArrayForEach (item, gpus) {
        struct gpu_info *gpu = record_new(&gpu_info_type);
        record_set_text(&gpu->id, json_text(item, "id", ""));
        record_set_text(&gpu->name, json_text(item, "name", "GPU"));
        gpu->memory_bytes = json_integer(item, "memory_bytes", 0);
        gpu->power_limit_w = json_number(item, "power_limit_w", NAN);
        find_local_cpus(json_text(item, "bus", ""), gpu);
        vec_push(&info->gpus, gpu);
    }
    record_set_text(&info->driver, json_text(list, "driver", ""));
    record_set_text(&info->reason, json_text(list, "reason", "the driver lists none"));
    info->driver_broken = json_flag(list, "broken", false);
    record_set_text(&info->given_gpus, find_given_gpus());
    /* Many drivers show a process only one of its MIG instances. */
    if (info->gpus.count && strncmp(info->gpus.at[0]->id, "MIG-", 4) != 0)
        info->granted_gpus =
            (int64_t)fmax(fmin(environment_number("SLURM_GPUS_ON_NODE"), count_visible_gpus()), 0);
    cJSON_Delete(list);
}

static void add_runtimes(struct host_info *info, const struct strings *backends,
                         struct channel *channel) {
    cJSON *known = cJSON_CreateObject(), *libraries = cJSON_CreateObject();
    for (size_t i = 0; i < backends->count; i++) {
        const struct backend *backend = backend_find(backends->at[i]);
        channel_beat(channel, BACKEND_DESCRIBE_TIMEOUT_S);
        const cJSON *entry = backend ? backend_describe(backend, known) : NULL;
        const cJSON *versions = json_get(entry, "versions"), *version;
        struct runtime_info *runtime = record_new(&runtime_info_type);
        record_set_text(&runtime->backend, backends->at[i]);
        runtime->available = json_flag(entry, "available", false);
        record_set_text(&runtime->reason, json_text(entry, "reason", "no reason given"));
        record_set_text(&runtime->cpu_only, json_text(entry, "cpu_only", ""));
        record_set_text(&runtime->install, json_text(entry, "install", ""));
        record_set_json(&runtime->versions, cJSON_Duplicate(versions, true));
        vec_push(&info->runtimes, runtime);
        cJSON_ArrayForEach (version, versions)
            if (version->string)
                json_set(libraries, version->string, cJSON_Duplicate(version, true));
    }
    record_set_json(&info->libraries, libraries);
    cJSON_Delete(known);
}

struct host_info *host_info_gather(const struct host_query *query, struct channel *channel) {
    char host[HOST_NAME_MAX + 1] = "", *cpu = find_cpu_name();
    gethostname(host, sizeof host - 1);
    struct host_info *info = record_new(&host_info_type);
    record_set_text(&info->version, MESSAGE_VERSION);
    record_set_text(&info->host, host);
    record_set_text(&info->device_class, getenv("BATCHSWEEP_DEVICE_CLASS"));
    record_set_text(&info->cpu, cpu);
    info->memory_bytes = find_memory();
    find_cores(&info->core_cpus);
    channel_beat(channel, GPUS_DRIVER_TIMEOUT_S);
    if (count_visible_gpus() != 0)
        add_gpus(info);
    struct strings backends = {0};
    if (info->gpus.count || !*info->given_gpus) /* runtimes may hang on a broken driver too */
        strings_add_all(&backends, &query->backends);
    if (info->gpus.count)
        strings_add_all(&backends, &query->gpu_backends);
    add_runtimes(info, &backends, channel);
    strings_free(&backends);
    free(cpu);
    return info;
}
