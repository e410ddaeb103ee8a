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

static bool check_version(const struct host_info *info, size_t rank, struct error *error) {
    return text_equal(info->version, MESSAGE_VERSION) ||
           error_set(error,
                     "rank %zu on %s is batchsweep %s, but rank 0 is " MESSAGE_VERSION
                     ": start the same version on every node",
                     rank, info->host, info->version);
}

/* For a rank whose device is not known. Takes over the message. */
static void leave_out(struct device *device, enum device_state state, char *message) {
    device->state = state;
    record_set_textf(&device->device, "%s/rank-%" PRId64, device->host, device->rank);
    record_set_text(&device->device_class, UNKNOWN_DEVICE_CLASS);
    record_set_text(&device->message, message);
    free(message);
}

/* A rank that should have a GPU never becomes a CPU worker, whose curves nobody asked for. */
static void check_gpus(const struct host_info *info, bool wants_gpus, struct device *device) {
    bool given = *info->given_gpus;
    if (info->gpus.count || !(given || (info->driver_broken && wants_gpus)))
        return;
    device->kind = DEVICE_GPU;
    leave_out(device, DEVICE_FAILED,
              given ? text_format("it was given GPUs (%s is set) but can use none: %s",
                                  info->given_gpus, info->reason)
                    : text_format("its GPU driver is broken: %s", info->reason));
}

static struct device *new_device(const struct rank_info *rank, size_t number, const char *run_id,
                                 bool wants_gpus) {
    const char *host = rank->info ? rank->info->host : rank->loss->host;
    struct device *device = record_new(&device_type);
    record_set_textf(&device->id, "%s/%zu", run_id, number);
    record_set_text(&device->run, run_id);
    record_set_text(&device->host, host ? host : "unknown");
    record_set_text(&device->libraries, rank->info ? rank->info->libraries : "{}");
    device->rank = (int64_t)number;
    if (rank->info)
        check_gpus(rank->info, wants_gpus, device);
    else
        leave_out(device, rank->loss->state, text_copy(rank->loss->why));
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
    device->kind = DEVICE_GPU;
    if (gpu) {
        map_put(taken, gpu->id, rank);
    } else if (rank->info->granted_gpus > gpu_count(rank)) {
        leave_out(device, DEVICE_FAILED,
                  text_format("it was given %" PRId64 " GPUs, but the driver lists only %d",
                              rank->info->granted_gpus, gpu_count(rank)));
        return "";
    } else {
        device->state = DEVICE_SPARE;
        gpu = rank->info->gpus.at[0];
    }
    device->memory_bytes = gpu->memory_bytes;
    device->power_limit_w = gpu->power_limit_w;
    record_set_text(&device->device, gpu->id);
    record_set_text(&device->name, gpu->name);
    record_set_text(&device->driver, rank->info->driver);
    record_set_textf(&device->device_class, "%s (%.0f GiB)", device->name,
                     (double)device->memory_bytes / 0x1p30);
    return gpu->local_cpus;
}

static void assign_cpu(const struct rank_info *rank, size_t local_rank, size_t local_size) {
    struct device *device = rank->device;
    double bytes = PROBES_MEMORY_PART * rank->info->memory_bytes;
    device->memory_bytes = (int64_t)fmin(fmax(bytes / (double)local_size, 0), 0x1p53);
    record_set_textf(&device->device, "%s/cpu-%zu", device->host, local_rank);
    record_set_text(&device->name, rank->info->cpu);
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
        if (!gpu_count(host->ranks.at[i]) && !device_is_lost(host->ranks.at[i]->device))
            assign_cpu(host->ranks.at[i], i, host->ranks.count);
    qsort(host->ranks.at, host->ranks.count, sizeof *host->ranks.at, by_fewest_gpus);
    VEC(struct core_request) requests = {0};
    for (size_t i = 0; i < host->ranks.count; i++) {
        struct rank_info *rank = host->ranks.at[i];
        if (device_is_lost(rank->device))
            continue;
        const char *near = gpu_count(rank) ? assign_gpu(rank, taken) : "";
        if (*rank->info->device_class && !device_is_lost(rank->device))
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
        if (device_is_lost(device))
            vec_push(&assignment->warnings, assignment_describe_loss(device));
        if (device->state != DEVICE_WORKING)
            continue;
        const struct host_info *info = assignment->ranks.at[rank].info;
        if (info && info->driver_broken)
            vec_push(
                &assignment->warnings,
                text_format("rank %zu on %s is a CPU worker, since its GPU driver is broken: %s",
                            rank, device->host, info->reason));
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
    return true;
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
    bool wants_gpus = assignment->health_check;
    for (size_t i = 0; i < assignment->ranks.count; i++) {
        if (ranks[i].info && !check_version(ranks[i].info, i, error))
            return false;
        wants_gpus = wants_gpus || gpu_count(&ranks[i]);
    }
    for (size_t i = 0; i < assignment->ranks.count; i++)
        ranks[i].device = new_device(&ranks[i], i, run_id, wants_gpus);
    assign_hosts(assignment);
    if (!form_classes(assignment, error))
        return false;
    for (size_t i = 0; i < assignment->classes.count; i++)
        warn_of_differences(assignment, &assignment->classes.at[i]);
    return true;
}

bool assignment_has_workers(const struct assignment *assignment, struct error *error) {
    const struct device *first = assignment_device(assignment, 0);
    return assignment->classes.count ||
           error_set(error, "no rank has a usable device; rank 0 on %s: %s%s", first->host,
                     first->message,
                     first->kind == DEVICE_GPU
                         ? ". To sweep on CPUs, set CUDA_VISIBLE_DEVICES to nothing"
                         : "");
}

void assignment_failed_hosts(const struct assignment *assignment, struct strings *hosts) {
    struct map working = {0};
    for (size_t i = 0; i < assignment->ranks.count; i++) {
        struct device *device = assignment->ranks.at[i].device;
        if (device && device->state == DEVICE_WORKING)
            map_put(&working, device->host, device);
    }
    for (size_t i = 0; i < assignment->ranks.count; i++) {
        const struct device *device = assignment->ranks.at[i].device;
        if (device && device_is_lost(device) && !map_get(&working, device->host) &&
            !strings_has(hosts, device->host))
            strings_add(hosts, device->host);
    }
    map_free(&working);
}

char *assignment_describe_loss(const struct device *device) {
    const char *verb = device->state == DEVICE_RETIRED  ? "is retired: "
                       : device->state == DEVICE_FAILED ? "has failed: "
                                                        : "";
    return text_format("%s (rank %" PRId64 ") %s%s", place_of(device->host, device->device).text,
                       device->rank, verb, device->message);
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
