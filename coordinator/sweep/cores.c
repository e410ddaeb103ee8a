#include "coordinator/sweep/cores.h"

#include <math.h>

enum {
    MAX_CPUS = 8192
};

/* By each core's first CPU. */
struct usage {
    int wanted[MAX_CPUS], taken[MAX_CPUS];
};

struct claim {
    VEC(const cJSON *) cores;
    struct device *device;
};

static int cpu_of(const cJSON *number) {
    return number && number->valueint > 0 ? number->valueint % MAX_CPUS : 0;
}

static bool is_near(const cJSON *core, const cJSON *near) {
    const cJSON *cpu;
    cJSON_ArrayForEach (cpu, near)
        if (cpu_of(cpu) == cpu_of(core->child))
            return true;
    return false;
}

bool cores_are_near(const cJSON *cores, const cJSON *near) {
    const cJSON *core;
    cJSON_ArrayForEach (core, cores)
        if (is_near(core, near))
            return true;
    return false;
}

static struct claim make_claim(const struct core_request *request, struct usage *usage) {
    struct claim claim = {.device = request->device};
    bool keeps_near = cores_are_near(request->cores, request->near);
    const cJSON *core;
    cJSON_ArrayForEach (core, request->cores) {
        if (keeps_near && !is_near(core, request->near))
            continue;
        vec_push(&claim.cores, core);
        usage->wanted[cpu_of(core->child)]++;
    }
    return claim;
}

static int by_choice(const void *left, const void *right) {
    const struct claim *a = left, *b = right;
    if (a->cores.count != b->cores.count)
        return a->cores.count < b->cores.count ? -1 : 1;
    return a->device->rank < b->device->rank ? -1 : 1;
}

/* As in 0-3,8. */
static void set_cpus(struct device *device, const bool *chosen) {
    struct text list = {0};
    for (int first = 0; first < MAX_CPUS; first++) {
        if (!chosen[first])
            continue;
        int last = first;
        while (last + 1 < MAX_CPUS && chosen[last + 1])
            last++;
        text_addf(&list, "%s%d", list.length ? "," : "", first);
        if (last > first)
            text_addf(&list, "-%d", last);
        first = last;
    }
    record_set_text(&device->cpus, list.data);
    free(list.data);
}

/* Takes a fair part of the cores that it may use, those least taken. False if one was not free. */
static bool grant(const struct claim *claim, struct usage *usage) {
    double fair = 1e-9;
    for (size_t i = 0; i < claim->cores.count; i++)
        fair += 1.0 / usage->wanted[cpu_of(claim->cores.at[i]->child)];
    bool chosen[MAX_CPUS] = {false}, disjoint = true;
    int64_t threads = 0;
    for (; claim->cores.count && threads < (int64_t)fmax(fair, 1); threads++) {
        const cJSON *best = claim->cores.at[0], *cpu;
        for (size_t i = 1; i < claim->cores.count; i++)
            if (usage->taken[cpu_of(claim->cores.at[i]->child)] < usage->taken[cpu_of(best->child)])
                best = claim->cores.at[i];
        int *taken = &usage->taken[cpu_of(best->child)];
        if (*taken && threads)
            break;
        disjoint = (*taken)++ == 0;
        cJSON_ArrayForEach (cpu, best)
            chosen[cpu_of(cpu)] = true;
    }
    claim->device->threads = threads ? threads : 1;
    set_cpus(claim->device, chosen);
    return disjoint;
}

bool cores_share_out(const struct core_request *requests, size_t count) {
    struct usage *usage = memory_new(1, sizeof *usage);
    struct claim *claims = memory_new(count, sizeof *claims);
    for (size_t i = 0; i < count; i++)
        claims[i] = make_claim(&requests[i], usage);
    qsort(claims, count, sizeof *claims, by_choice);
    bool disjoint = true;
    for (size_t i = 0; i < count; i++) {
        disjoint = grant(&claims[i], usage) && disjoint;
        free(claims[i].cores.at);
    }
    free(claims);
    free(usage);
    return disjoint;
}
