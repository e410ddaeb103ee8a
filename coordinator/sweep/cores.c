#include "coordinator/sweep/cores.h"

#include "common/util/sort.h"

#include <hwloc.h>
#include <math.h>

enum {
    MAX_CPUS = 8192
};

/* How many workers may use a core, and how many have it. */
struct usage {
    int wanted, taken;
};

struct claim {
    VEC(const char *) cores;
    struct device *device;
};

/* A core is known by its first CPU. */
static unsigned first_cpu(const char *core) {
    return (unsigned)(strtoul(core, NULL, 10) % MAX_CPUS);
}

/* The request's cores that are among its preferred CPUs. */
static struct claim claim_preferred(const struct core_request *request) {
    struct claim claim = {.device = request->device};
    hwloc_cpuset_t preferred = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(preferred, request->preferred);
    for (size_t i = 0; i < request->cores->count; i++)
        if (hwloc_bitmap_isset(preferred, first_cpu(request->cores->at[i])))
            vec_push(&claim.cores, request->cores->at[i]);
    hwloc_bitmap_free(preferred);
    return claim;
}

bool cores_overlap(const struct strings *cores, const char *cpus) {
    struct claim claim = claim_preferred(&(struct core_request){cores, cpus, NULL});
    free(claim.cores.at);
    return claim.cores.count > 0;
}

static int by_fewest_cores(const void *left, const void *right) {
    const struct claim *a = left, *b = right;
    if (a->cores.count != b->cores.count)
        return ORDER(a->cores.count, b->cores.count);
    return ORDER(a->device->rank, b->device->rank);
}

/* Gives the worker its fair share of the cores, the least used first. False if it had to share. */
static bool grant(const struct claim *claim, struct usage *usage) {
    double share = 1e-9;
    for (size_t i = 0; i < claim->cores.count; i++)
        share += 1.0 / usage[first_cpu(claim->cores.at[i])].wanted;
    hwloc_cpuset_t granted = hwloc_bitmap_alloc(), core = hwloc_bitmap_alloc();
    bool disjoint = true;
    int64_t threads = 0;
    for (; claim->cores.count && threads < (int64_t)fmax(share, 1); threads++) {
        const char *best = claim->cores.at[0];
        for (size_t i = 1; i < claim->cores.count; i++)
            if (usage[first_cpu(claim->cores.at[i])].taken < usage[first_cpu(best)].taken)
                best = claim->cores.at[i];
        int *taken = &usage[first_cpu(best)].taken;
        if (*taken && threads)
            break;
        disjoint = (*taken)++ == 0;
        hwloc_bitmap_list_sscanf(core, best);
        hwloc_bitmap_or(granted, granted, core);
    }
    char *cpus = NULL;
    hwloc_bitmap_list_asprintf(&cpus, granted);
    record_set_text(&claim->device->cpus, cpus);
    claim->device->threads = threads ? threads : 1;
    free(cpus);
    hwloc_bitmap_free(core);
    hwloc_bitmap_free(granted);
    return disjoint;
}

bool cores_divide(const struct core_request *requests, size_t count) {
    struct usage *usage = memory_new(MAX_CPUS, sizeof *usage);
    struct claim *claims = memory_new(count, sizeof *claims);
    for (size_t i = 0; i < count; i++) {
        struct core_request request = requests[i];
        if (!cores_overlap(request.cores, request.preferred))
            request.preferred = "0-"; /* all */
        claims[i] = claim_preferred(&request);
        for (size_t j = 0; j < claims[i].cores.count; j++)
            usage[first_cpu(claims[i].cores.at[j])].wanted++;
    }
    qsort(claims, count, sizeof *claims, by_fewest_cores);
    bool disjoint = true;
    for (size_t i = 0; i < count; i++) {
        disjoint = grant(&claims[i], usage) && disjoint;
        free(claims[i].cores.at);
    }
    free(claims);
    free(usage);
    return disjoint;
}
