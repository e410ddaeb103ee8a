#include "coordinator/sweep/revisit.h"

#include <math.h>
#include <sys/statvfs.h>

#include "common/records/noise.h"
#include "coordinator/sweep/changes.h"

/* Nodes of one type differ a little in their memory. */
static const double MORE_MEMORY = 1.05;

static const double ROOM_ON_DISK = 0x1p20;

cJSON *revisit_environment(void) {
    static const char *const names[] = {"PATH",
                                        "LD_LIBRARY_PATH",
                                        "LD_PRELOAD",
                                        "PYTHONPATH",
                                        "BATCHSWEEP_PYTHON",
                                        "CUDA_HOME",
                                        "CC",
                                        "CXX"};
    cJSON *variables = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *value = getenv(names[i]) ? text_printable(getenv(names[i])) : NULL;
        if (value)
            cJSON_AddStringToObject(variables, names[i], value);
        free(value);
    }
    return variables;
}

/* The least that any worker of the class has, so that a retry never lands on one with less. */
static double memory_now(const struct revisit *revisit) {
    const struct curve_plan *planned = revisit->planned;
    if (!planned->on_gpu && isfinite(planned->model->memory_limit_mb))
        return floor(planned->model->memory_limit_mb * 0x1p20);
    const struct assignment *assignment = revisit->plan->inputs.assignment;
    const struct device_class *members = &assignment->classes.at[planned->device_class];
    double least = NAN;
    for (size_t i = 0; i < members->ranks.count; i++)
        least = fmin(least, assignment_device(assignment, members->ranks.at[i])->memory_bytes);
    return least;
}

static char *describe_memory(const struct point *point, double bytes) {
    return text_format("a probe's memory was %.0f MiB, and is now %.0f MiB",
                       (double)point->memory_limit_bytes / 0x1p20, bytes / 0x1p20);
}

static char *why_measure_again(const struct revisit *revisit, const struct point *point) {
    const struct spec_model *model = revisit->planned->model, *stored = revisit->stored;
    /* A point that has outputs says why they were not judged. */
    if (stored->tolerance.off && !model->tolerance.off && point->flags & FLAG_UNCHECKED &&
        !*point->message)
        return text_copy("`tolerance` was false, so no outputs were stored");
    if (point_left_cold(point) && stored->search.schema != model->search.schema)
        return text_format("the search `%s` stopped it during warm-up",
                           stored->search.schema->name);
    /* A smaller share of the job's memory is no limit that the user asked for. */
    if (!revisit->planned->on_gpu && isfinite(model->memory_limit_mb) &&
        (double)point->memory_limit_bytes > memory_now(revisit))
        return describe_memory(point, memory_now(revisit));
    return NULL;
}

static char *why_more_time(const struct revisit *revisit, const struct point *point) {
    const struct spec_model *model = revisit->planned->model, *stored = revisit->stored;
    bool loading = strstr(point->message, "(load_timeout_s)") != NULL;
    double then = loading ? stored->load_timeout_s : stored->point_timeout_s;
    double now = loading ? model->load_timeout_s : model->point_timeout_s;
    return now > then ? text_format("%s_timeout_s was %g, and is now %g",
                                    loading ? "load" : "point", then, now)
                      : NULL;
}

/* The kernel's OOM killer sends SIGKILL, and not every probe reports a failed allocation as such.
 */
static bool may_lack_memory(const struct point *point) {
    return point->status == POINT_OOM || point->flags & FLAG_FATAL ||
           strstr(point->message, "SIGKILL") || strstr(point->message, "MemoryError") ||
           strcasestr(point->message, "out of memory") || strstr(point->message, "alloc");
}

static bool has_disk_again(const struct revisit *revisit, const struct point *point) {
    struct statvfs disk;
    return (strcasestr(point->message, "no space left") ||
            strcasestr(point->message, "quota exceeded")) &&
           statvfs(revisit->cache_dir, &disk) == 0 &&
           (double)disk.f_bavail * (double)disk.f_frsize >= ROOM_ON_DISK;
}

char *revisit_reason(const struct revisit *revisit, const struct point *point) {
    if (point_ran(point))
        return why_measure_again(revisit, point);
    if (point->status == POINT_TIMEOUT)
        return why_more_time(revisit, point);
    if (may_lack_memory(point) && point->memory_limit_bytes > 0 &&
        memory_now(revisit) > MORE_MEMORY * (double)point->memory_limit_bytes)
        return describe_memory(point, memory_now(revisit));
    if (point->status == POINT_OOM || point->flags & FLAG_FATAL)
        return NULL;
    if (has_disk_again(revisit, point))
        return text_copy("a disk was full, and the cache folder now has room");
    const struct run *run = results_find(revisit->results, &run_type, point->run);
    struct text text = {0};
    if (run && *run->environment)
        changes_compare(&text, run->environment, revisit->run->environment);
    return text.data;
}
