#include "coordinator/schedule/state.h"

/* What it costs to take a worker for a gang, the least first. */
enum claim {
    CLAIM_FREE,
    CLAIM_BUSY,
    CLAIM_RESERVED
};

static enum claim claim_on(const struct worker *worker) {
    if (worker->queue.count || (worker->running && worker->running->scheduled.members.count > 1))
        return CLAIM_RESERVED;
    return worker->running ? CLAIM_BUSY : CLAIM_FREE;
}

/* The gang that has the model loaded, if all of it is free. */
static bool regather(const struct schedule *schedule, const struct curve_state *curve, int number,
                     struct ranks *members) {
    const struct ranks *before = &schedule->workers.at[number].held_with;
    for (size_t i = 0; i < before->count; i++) {
        const struct worker *member = &schedule->workers.at[before->at[i]];
        if (member->holds != curve || claim_on(member) != CLAIM_FREE)
            return false;
    }
    for (size_t i = 0; i < before->count; i++)
        vec_push(members, before->at[i]);
    return members->count > 0;
}

static void take(const struct schedule *schedule, const struct ranks *candidates, enum claim claim,
                 size_t gang, struct ranks *members) {
    for (size_t i = 0; i < candidates->count && members->count < gang; i++) {
        int number = candidates->at[i];
        if (number != members->at[0] && claim_on(&schedule->workers.at[number]) == claim)
            vec_push(members, number);
    }
}

bool gang_gather(const struct schedule *schedule, const struct curve_state *curve, int number,
                 bool insist, struct ranks *members) {
    size_t gang = curve->settings.gang;
    members->count = 0;
    if (gang > 1 && !insist && regather(schedule, curve, number, members))
        return true;
    vec_push(members, number);
    if (gang == 1)
        return true;

    const struct pool *pool = pool_of(schedule, curve);
    size_t home = schedule->workers.at[number].host;
    bool fits_here = pool->hosts.at[home].count >= gang;
    if (!fits_here && pool->fullest_host >= gang && !insist && curve->settings.worker == ANY_WORKER)
        return false;
    /* Host by host from its own on, so that a gang spans as few as it can. */
    enum claim dearest = insist ? CLAIM_RESERVED : CLAIM_BUSY;
    for (size_t i = 0; i < (fits_here ? 1 : pool->hosts.count); i++)
        for (enum claim claim = CLAIM_FREE; claim <= dearest; claim++)
            take(schedule, &pool->hosts.at[(home + i) % pool->hosts.count], claim, gang, members);
    return members->count == gang;
}
