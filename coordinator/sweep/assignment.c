#include "coordinator/sweep/assignment.h"

#include <inttypes.h>
#include <math.h>

#include "common/util/map.h"
#include "coordinator/sweep/cores.h"

/* Of the job's memory on a host; the rest is for the ranks themselves and the page cache. */
static const double PROBES_MEMORY_PART = 0.8;

struct host {
    VEC(struct rank_info *) ranks;
};

static void warn(struct assignment *assignment, char *warning) {
    strings_add(&assignment->warnings, warning);
    free(warning);
}

static int gpu_count(const struct rank_info *info) {
    return cJSON_GetArraySize(json_get(info->hello, "gpus"));
}

static bool check_hello(const struct rank_info *info, size_t rank, struct error *error) {
    const char *host = json_text(info->hello, "host", "?");
    const char *version = json_text(info->hello, "version", "?");
    const char *given = json_text(info->hello, "given_gpus", NULL);
    if (!text_equal(version, BATCHSWEEP_VERSION))
        return error_set(error,
                         "rank %zu on %s is batchsweep %s, but rank 0 is " BATCHSWEEP_VERSION
                         ": start the same version on every node",
                         rank, host, version);
    if (given && !gpu_count(info))
        return error_set(error,
                         "rank %zu on %s was given GPUs (%s is set) but can use none: %s. To sweep "
                         "on CPUs, set CUDA_VISIBLE_DEVICES to nothing",
                         rank, host, given, json_text(info->hello, "reason", "no reason given"));
    return true;
}

static void describe_libraries(const struct rank_info *info) {
    cJSON *libraries = cJSON_CreateObject();
    const cJSON *backends = json_get(info->hello, "backends"), *backend, *version;
    cJSON_ArrayForEach (backend, backends) {
        const cJSON *versions = json_get(backend, "versions");
        cJSON_ArrayForEach (version, versions)
            if (version->string)
                json_set(libraries, version->string, cJSON_Duplicate(version, true));
    }
    record_set_json(&info->device->libraries, libraries);
}

static void new_device(struct rank_info *info, size_t rank, const char *run_id) {
    struct device *device = info->device = record_new(&device_type);
    record_set_textf(&device->id, "%s/%zu", run_id, rank);
    record_set_text(&device->run, run_id);
    record_set_text(&device->host, json_text(info->hello, "host", "unknown"));
    device->rank = (int64_t)rank;
    device->state = info->hello ? DEVICE_WORKING : DEVICE_FROZEN;
    describe_libraries(info);
}

/* A GPU that no other rank has, near the rank's cores if it can be. NULL if all are taken. */
static const cJSON *free_gpu(const struct rank_info *info, const struct map *taken) {
    const cJSON *gpus = json_get(info->hello, "gpus"), *gpu, *found = NULL;
    cJSON_ArrayForEach (gpu, gpus) {
        if (map_get(taken, json_text(gpu, "id", "")))
            continue;
        if (cores_are_near(json_get(info->hello, "cores"), json_get(gpu, "near")))
            return gpu;
        found = found ? found : gpu;
    }
    return found;
}

static const cJSON *seat_on_gpu(struct rank_info *info, struct map *taken) {
    struct device *device = info->device;
    const cJSON *gpu = free_gpu(info, taken);
    if (gpu) {
        map_put(taken, json_text(gpu, "id", ""), info);
    } else {
        device->state = DEVICE_SPARE;
        gpu = json_get(info->hello, "gpus")->child;
    }
    device->kind = DEVICE_GPU;
    device->memory_bytes = json_integer(gpu, "memory_bytes", 0);
    record_set_text(&device->device, json_text(gpu, "id", ""));
    record_set_text(&device->name, json_text(gpu, "name", "GPU"));
    record_set_text(&device->driver, json_text(info->hello, "driver", ""));
    record_set_textf(&device->device_class, "%s (%.0f GiB)", device->name,
                     (double)device->memory_bytes / 0x1p30);
    return json_get(gpu, "near");
}

static void seat_on_cpu(const struct rank_info *info, size_t local_rank, size_t local_size) {
    struct device *device = info->device;
    double bytes = PROBES_MEMORY_PART * json_number(info->hello, "memory_bytes", 0);
    device->memory_bytes = (int64_t)fmin(fmax(bytes / (double)local_size, 0), 0x1p53);
    record_set_textf(&device->device, "%s/cpu-%zu", device->host, local_rank);
    record_set_text(&device->name, json_text(info->hello, "cpu", "CPU"));
    record_set_text(&device->device_class, device->name);
}

/* Ranks that are bound to few GPUs choose before those that see many. */
static int by_choice(const void *left, const void *right) {
    const struct rank_info *a = *(struct rank_info *const *)left,
                           *b = *(struct rank_info *const *)right;
    return gpu_count(a) != gpu_count(b) ? gpu_count(a) - gpu_count(b) : (a > b) - (a < b);
}

/* False if its workers share cores. */
static bool seat_host(struct host *host, struct map *taken) {
    for (size_t i = 0; i < host->ranks.count; i++)
        if (!gpu_count(host->ranks.at[i]))
            seat_on_cpu(host->ranks.at[i], i, host->ranks.count);
    qsort(host->ranks.at, host->ranks.count, sizeof *host->ranks.at, by_choice);
    VEC(struct core_request) requests = {0};
    for (size_t i = 0; i < host->ranks.count; i++) {
        struct rank_info *info = host->ranks.at[i];
        const cJSON *near = gpu_count(info) ? seat_on_gpu(info, taken) : NULL;
        record_set_text(&info->device->device_class,
                        json_text(info->hello, "device_class", info->device->device_class));
        if (info->device->state == DEVICE_WORKING)
            vec_push(&requests,
                     (struct core_request){json_get(info->hello, "cores"), near, info->device});
    }
    bool disjoint = cores_share_out(requests.at, requests.count);
    free(requests.at);
    return disjoint;
}

static void seat_hosts(struct assignment *assignment) {
    struct host *hosts = memory_new(assignment->ranks.count, sizeof *hosts);
    size_t count = 0;
    struct map by_name = {0}, taken = {0};
    for (size_t rank = 0; rank < assignment->ranks.count; rank++) {
        struct rank_info *info = &assignment->ranks.at[rank];
        struct host *host = map_get(&by_name, info->device->host);
        if (!host)
            map_put(&by_name, info->device->host, host = &hosts[count++]);
        info->host = (size_t)(host - hosts);
        vec_push(&host->ranks, info);
    }
    const char *crowded = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!seat_host(&hosts[i], &taken) && !crowded)
            crowded = hosts[i].ranks.at[0]->device->host;
        free(hosts[i].ranks.at);
    }
    if (crowded)
        warn(assignment,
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
        vec_push(&assignment->classes,
                 (struct device_class){.name = device->device_class, .kind = device->kind});
    return index;
}

static bool form_classes(struct assignment *assignment, struct error *error) {
    for (size_t rank = 0; rank < assignment->ranks.count; rank++) {
        struct rank_info *info = &assignment->ranks.at[rank];
        const struct device *device = info->device;
        if (device->state == DEVICE_SPARE)
            warn(assignment,
                 text_format("rank %zu on %s idles: every GPU that it sees has a worker", rank,
                             device->host));
        if (device->state != DEVICE_WORKING)
            continue;
        info->device_class = find_class(assignment, device);
        struct device_class *members = &assignment->classes.at[info->device_class];
        if (members->kind != device->kind)
            return error_set(error,
                             "BATCHSWEEP_DEVICE_CLASS puts CPUs and GPUs in the one class \"%s\": "
                             "give them different names",
                             members->name);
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
        warn(assignment,
             text_format("the %s of %s differ: rank %" PRId64 " on %s has %s, rank %" PRId64
                         " on %s has %s. Their points go into the same curves",
                         drivers ? "drivers" : "libraries", members->name, first->rank, first->host,
                         drivers ? first->driver : first->libraries, other->rank, other->host,
                         drivers ? other->driver : other->libraries));
        return;
    }
}

bool assignment_make(struct assignment *assignment, const char *run_id, struct error *error) {
    for (size_t rank = 0; rank < assignment->ranks.count; rank++)
        if (assignment->ranks.at[rank].hello &&
            !check_hello(&assignment->ranks.at[rank], rank, error))
            return false;
    for (size_t rank = 0; rank < assignment->ranks.count; rank++)
        new_device(&assignment->ranks.at[rank], rank, run_id);
    seat_hosts(assignment);
    if (!form_classes(assignment, error))
        return false;
    for (size_t i = 0; i < assignment->classes.count; i++)
        warn_of_differences(assignment, &assignment->classes.at[i]);
    return true;
}

const cJSON *assignment_backend(const struct assignment *assignment, size_t device_class,
                                const char *backend) {
    const struct device_class *members = &assignment->classes.at[device_class];
    const cJSON *chosen = NULL;
    const char *chosen_libraries = "";
    for (size_t i = 0; i < members->ranks.count; i++) {
        const struct rank_info *info = &assignment->ranks.at[members->ranks.at[i]];
        const cJSON *found = json_get(json_get(info->hello, "backends"), backend);
        int more = json_flag(found, "available", false) - json_flag(chosen, "available", false);
        if (!chosen || more > 0 ||
            (more == 0 && strcmp(info->device->libraries, chosen_libraries) < 0)) {
            chosen = found;
            chosen_libraries = info->device->libraries;
        }
    }
    return chosen;
}

const char *assignment_driver(const struct assignment *assignment, size_t device_class) {
    const struct device_class *members = &assignment->classes.at[device_class];
    const char *min = NULL;
    for (size_t i = 0; i < members->ranks.count; i++) {
        const char *driver = assignment->ranks.at[members->ranks.at[i]].device->driver;
        min = !min || strcmp(driver, min) < 0 ? driver : min;
    }
    return min;
}

void assignment_free(struct assignment *assignment) {
    for (size_t i = 0; i < assignment->ranks.count; i++)
        cJSON_Delete(assignment->ranks.at[i].hello);
    for (size_t i = 0; i < assignment->classes.count; i++)
        free(assignment->classes.at[i].ranks.at);
    free(assignment->ranks.at);
    free(assignment->classes.at);
    strings_free(&assignment->warnings);
}
