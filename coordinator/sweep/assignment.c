#include "coordinator/sweep/assignment.h"

#include <inttypes.h>
#include <math.h>

#include "common/util/map.h"
#include "common/util/sort.h"
#include "coordinator/sweep/cores.h"

/* The probes' part of the job's memory on a host; the rest is for the ranks and the page cache. */
static const double PROBES_MEMORY_PART = 0.8;

struct host {
    VEC(struct rank_info *) ranks;
};

static int gpu_count(const struct rank_info *rank) {
    return rank->info ? (int)rank->info->gpus.count : 0;
}

static bool check_host(const struct host_info *info, size_t rank, struct error *error) {
    if (!text_equal(info->version, MESSAGE_VERSION))
        return error_set(error,
                         "rank %zu on %s is batchsweep %s, but rank 0 is " MESSAGE_VERSION
                         ": start the same version on every node",
                         rank, info->host, info->version);
    if (*info->given_gpus && !info->gpus.count)
        return error_set(error,
                         "rank %zu on %s was given GPUs (%s is set) but can use none: %s. To sweep "
                         "on CPUs, set CUDA_VISIBLE_DEVICES to nothing",
                         rank, info->host, info->given_gpus, info->reason);
    return true;
}

static struct device *new_device(const struct host_info *info, size_t rank, const char *run_id) {
    struct device *device = record_new(&device_type);
    record_set_textf(&device->id, "%s/%zu", run_id, rank);
    record_set_text(&device->run, run_id);
    record_set_text(&device->host, info ? info->host : "unknown");
    record_set_text(&device->libraries, info ? info->libraries : "{}");
    device->rank = (int64_t)rank;
    device->state = info ? DEVICE_WORKING : DEVICE_FROZEN;
    return device;
}

/* A GPU that no other rank has, if possible one near the rank's cores. NULL if all are taken. */
static const struct gpu_info *find_free_gpu(const struct host_info *info, const struct map *taken) {
    const struct gpu_info *found = NULL;
    for (size_t i = 0; i < info->gpus.count; i++) {
        const struct gpu_info *gpu = info->gpus.at[i];
        if (map_get(taken, gpu->id))
            continue;
        if (cores_overlap(&info->core_cpus, gpu->local_cpus))
            return gpu;
        found = found ? found : gpu;
    }
    return found;
}

/* Returns the CPUs near the GPU. */
static const char *assign_gpu(struct rank_info *rank, struct map *taken) {
    struct device *device = rank->device;
    const struct gpu_info *gpu = find_free_gpu(rank->info, taken);
    if (gpu) {
        map_put(taken, gpu->id, rank);
    } else {
        device->state = DEVICE_SPARE;
        gpu = rank->info->gpus.at[0];
    }
    device->kind = DEVICE_GPU;
    device->memory_bytes = gpu->memory_bytes;
    record_set_text(&device->device, gpu->id);
    record_set_text(&device->name, gpu->name);
    record_set_text(&device->driver, rank->info->driver);
    record_set_textf(&device->device_class, "%s (%.0f GiB)", device->name,
                     (double)device->memory_bytes / 0x1p30);
    return gpu->local_cpus;
}

static void assign_cpu(const struct rank_info *rank, size_t local_rank, size_t local_size) {
    struct device *device = rank->device;
    double bytes = rank->info ? PROBES_MEMORY_PART * rank->info->memory_bytes : 0;
    device->memory_bytes = (int64_t)fmin(fmax(bytes / (double)local_size, 0), 0x1p53);
    record_set_textf(&device->device, "%s/cpu-%zu", device->host, local_rank);
    record_set_text(&device->name, rank->info ? rank->info->cpu : "CPU");
    record_set_text(&device->device_class, device->name);
}

/* Ranks that are bound to few GPUs choose before those that see many. */
static int by_fewest_gpus(const void *left, const void *right) {
    const struct rank_info *a = *(struct rank_info *const *)left,
                           *b = *(struct rank_info *const *)right;
    return gpu_count(a) != gpu_count(b) ? ORDER(gpu_count(a), gpu_count(b)) : ORDER(a, b);
}

/* False if its workers share cores. */
static bool assign_host(struct host *host, struct map *taken) {
    for (size_t i = 0; i < host->ranks.count; i++)
        if (!gpu_count(host->ranks.at[i]))
            assign_cpu(host->ranks.at[i], i, host->ranks.count);
    qsort(host->ranks.at, host->ranks.count, sizeof *host->ranks.at, by_fewest_gpus);
    VEC(struct core_request) requests = {0};
    for (size_t i = 0; i < host->ranks.count; i++) {
        struct rank_info *rank = host->ranks.at[i];
        if (!rank->info)
            continue;
        const char *near = gpu_count(rank) ? assign_gpu(rank, taken) : "";
        if (*rank->info->device_class)
            record_set_text(&rank->device->device_class, rank->info->device_class);
        if (rank->device->state == DEVICE_WORKING)
            vec_push(&requests, (struct core_request){&rank->info->core_cpus, near, rank->device});
    }
    bool disjoint = cores_divide(requests.at, requests.count);
    free(requests.at);
    return disjoint;
}

static void assign_hosts(struct assignment *assignment) {
    struct host *hosts = memory_new(assignment->ranks.count, sizeof *hosts);
    size_t count = 0;
    struct map by_name = {0}, taken = {0};
    for (size_t i = 0; i < assignment->ranks.count; i++) {
        struct rank_info *rank = &assignment->ranks.at[i];
        struct host *host = map_get(&by_name, rank->device->host);
        if (!host)
            map_put(&by_name, rank->device->host, host = &hosts[count++]);
        rank->host = (size_t)(host - hosts);
        vec_push(&host->ranks, rank);
    }
    const char *crowded = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!assign_host(&hosts[i], &taken) && !crowded)
            crowded = hosts[i].ranks.at[0]->device->host;
        free(hosts[i].ranks.at);
    }
    if (crowded)
        vec_push(&assignment->warnings,
                 text_format("there are more workers than cores on %s, so they share cores and "
                             "disturb each other's timings",
                             crowded));
    map_free(&taken);
    map_free(&by_name);
    free(hosts);
}

static size_t find_class(struct assignment *assignment, const struct device *device) {
    size_t index = 0;
    while (index < assignment->classes.count &&
           !text_equal(assignment->classes.at[index].name, device->device_class))
        index++;
    if (index == assignment->classes.count)
        vec_push(&assignment->classes, (struct device_class){.name = device->device_class,
                                                             .driver = device->driver,
                                                             .kind = device->kind});
    return index;
}

static bool form_classes(struct assignment *assignment, struct error *error) {
    for (size_t rank = 0; rank < assignment->ranks.count; rank++) {
        const struct device *device = assignment->ranks.at[rank].device;
        if (device->state == DEVICE_SPARE)
            vec_push(&assignment->warnings,
                     text_format("rank %zu on %s idles: every GPU that it sees has a worker", rank,
                                 device->host));
        if (device->state != DEVICE_WORKING)
            continue;
        size_t index = assignment->ranks.at[rank].device_class = find_class(assignment, device);
        struct device_class *members = &assignment->classes.at[index];
        if (members->kind != device->kind)
            return error_set(error,
                             "BATCHSWEEP_DEVICE_CLASS puts CPUs and GPUs in the one class \"%s\": "
                             "give them different names",
                             members->name);
        if (strcmp(device->driver, members->driver) < 0)
            members->driver = device->driver;
        vec_push(&members->ranks, (int)rank);
    }
    return assignment->classes.count || error_set(error, "no rank answered");
}

static void warn_of_differences(struct assignment *assignment, const struct device_class *members) {
    const struct device *first = assignment->ranks.at[members->ranks.at[0]].device;
    for (size_t i = 1; i < members->ranks.count; i++) {
        const struct device *other = assignment->ranks.at[members->ranks.at[i]].device;
        bool drivers = !text_equal(first->driver, other->driver);
        if (!drivers && text_equal(first->libraries, other->libraries))
            continue;
        vec_push(&assignment->warnings,
                 text_format("the %s of %s differ: rank %" PRId64 " on %s has %s, rank %" PRId64
                             " on %s has %s. Their points go into the same curves",
                             drivers ? "drivers" : "libraries", members->name, first->rank,
                             first->host, drivers ? first->driver : first->libraries, other->rank,
                             other->host, drivers ? other->driver : other->libraries));
        return;
    }
}

bool assignment_make(struct assignment *assignment, const char *run_id, struct error *error) {
    struct rank_info *ranks = assignment->ranks.at;
    for (size_t i = 0; i < assignment->ranks.count; i++)
        if (ranks[i].info && !check_host(ranks[i].info, i, error))
            return false;
    for (size_t i = 0; i < assignment->ranks.count; i++)
        ranks[i].device = new_device(ranks[i].info, i, run_id);
    assign_hosts(assignment);
    if (!form_classes(assignment, error))
        return false;
    for (size_t i = 0; i < assignment->classes.count; i++)
        warn_of_differences(assignment, &assignment->classes.at[i]);
    return true;
}

const struct runtime_info *assignment_runtime(const struct assignment *assignment,
                                              size_t device_class, const char *backend) {
    const struct device_class *members = &assignment->classes.at[device_class];
    const struct runtime_info *chosen = NULL;
    const char *chosen_libraries = "";
    for (size_t i = 0; i < members->ranks.count; i++) {
        const struct host_info *info = assignment->ranks.at[members->ranks.at[i]].info;
        for (size_t j = 0; j < info->runtimes.count; j++) {
            const struct runtime_info *found = info->runtimes.at[j];
            bool better = !chosen || found->available > chosen->available ||
                          (found->available == chosen->available &&
                           strcmp(info->libraries, chosen_libraries) < 0);
            if (better && text_equal(found->backend, backend)) {
                chosen = found;
                chosen_libraries = info->libraries;
            }
        }
    }
    return chosen;
}

void assignment_free(struct assignment *assignment) {
    for (size_t i = 0; i < assignment->ranks.count; i++)
        record_free(&host_info_type, assignment->ranks.at[i].info);
    for (size_t i = 0; i < assignment->classes.count; i++)
        free(assignment->classes.at[i].ranks.at);
    free(assignment->ranks.at);
    free(assignment->classes.at);
    strings_free(&assignment->warnings);
}
