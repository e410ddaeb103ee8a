#include "coordinator/schedule/gang.h"

/* In the order in which workers are taken for a gang. */
enum availability {
    WORKER_FREE,
    WORKER_BUSY,
    WORKER_RESERVED
};

static enum availability availability_of(const struct worker *worker) {
    if (worker->waiting.count || (worker->running && worker->running->scheduled.members.count > 1))
        return WORKER_RESERVED;
    return worker->running ? WORKER_BUSY : WORKER_FREE;
}

/* Reuses a gang if all its members are free and still have the model loaded. */
static bool reuse(const struct curve_state *curve, const struct ranks *gang,
                  struct ranks *members) {
    for (size_t i = 0; i < gang->count; i++) {
        const struct worker *member = &curve->set->workers->at[gang->at[i]];
        if (member->loaded != &curve->placement || availability_of(member) != WORKER_FREE)
            return false;
    }
    for (size_t i = 0; i < gang->count; i++)
        vec_push(members, gang->at[i]);
    return members->count > 0;
}

static void take(const struct curve_state *curve, const struct ranks *host, enum availability level,
                 struct ranks *members) {
    for (size_t i = 0; i < host->count && members->count < curve->settings.gang; i++) {
        int rank = host->at[i];
        if (rank != members->at[0] && availability_of(&curve->set->workers->at[rank]) == level)
            vec_push(members, rank);
    }
}

bool gang_gather(const struct curve_state *curve, const struct worker *worker, bool insist,
                 struct ranks *members) {
    size_t gang = curve->settings.gang;
    members->count = 0;
    if (gang > 1 && !insist && reuse(curve, &worker->loaded_with, members))
        return true;
    vec_push(members, worker->rank);
    if (gang == 1)
        return true;

    const struct pool *pool = curve->placement.pool;
    bool fits_here = pool->hosts.at[worker->host].count >= gang;
    if (!fits_here && pool->max_per_host >= gang && !insist && curve->settings.worker == ANY_RANK)
        return false;
    /* Host by host, starting with the leader's, so that the gang spans as few as it can. */
    enum availability last = insist ? WORKER_RESERVED : WORKER_BUSY;
    for (size_t i = 0; i < (fits_here ? 1 : pool->hosts.count); i++)
        for (enum availability level = WORKER_FREE; level <= last; level++)
            take(curve, &pool->hosts.at[(worker->host + i) % pool->hosts.count], level, members);
    return members->count == gang;
}
