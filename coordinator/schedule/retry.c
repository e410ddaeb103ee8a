#include "coordinator/schedule/retry.h"

enum {
    /* Workers without a success may all be broken, so a task gets this many tries among them. */
    MAX_TRIES = 4,
    FAILURES_TO_RETIRE = 3,
};

struct failed_try {
    struct worker *worker;
    struct worker_history history; /* the worker's, at that time */
    enum point_status status;
};

static bool is_trusted(struct worker_history history) {
    return history.successes && !history.failure_count;
}

/* The higher the better; negative for a worker that has tried the task. */
static int fitness(const struct reservation *reservation, const struct worker *worker) {
    bool new_host = true;
    for (size_t i = 0; i < reservation->tries.count; i++) {
        if (reservation->tries.at[i].worker == worker)
            return -1;
        new_host = new_host && reservation->tries.at[i].worker->host != worker->host;
    }
    return 16 * !worker->history.failure_count + 8 * is_trusted(worker->history) + 4 * new_host +
           2 * !worker->waiting.count + !worker->running;
}

static int untried_worker(const struct reservation *reservation) {
    const struct curve_state *curve = curve_state_of(reservation->placement);
    const struct pool *pool = curve->placement.pool;
    size_t gang = curve->settings.gang;
    int best = ANY_RANK, best_fitness = -1;
    if (curve->settings.worker != ANY_RANK || pool->ranks.count <= gang)
        return ANY_RANK;
    for (size_t i = 0; i < pool->ranks.count; i++) {
        const struct worker *worker = &curve->set->workers->at[pool->ranks.at[i]];
        int fit = fitness(reservation, worker);
        if (fit > best_fitness &&
            (pool->max_per_host < gang || pool->hosts.at[worker->host].count >= gang)) {
            best = worker->rank;
            best_fitness = fit;
        }
    }
    return best;
}

/* A trusted worker that tried earlier, if the last try may only show that its worker is broken. */
static int trusted_worker(const struct reservation *reservation) {
    const struct failed_try *last = &reservation->tries.at[reservation->tries.count - 1];
    if (is_trusted(last->history) ||
        curve_state_of(reservation->placement)->settings.worker != ANY_RANK)
        return ANY_RANK;
    for (const struct failed_try *earlier = reservation->tries.at; earlier < last; earlier++)
        if (!earlier->worker->removed && is_trusted(earlier->worker->history) &&
            (earlier->status != last->status || last->history.failure_count))
            return earlier->worker->rank;
    return ANY_RANK;
}

struct decision {
    int rank;
    const char *why;
};

static struct decision decide(const struct reservation *reservation, const struct point *failure) {
    size_t tries = reservation->tries.count;
    bool any_trusted = false;
    for (size_t i = 0; i < tries; i++)
        any_trusted = any_trusted || is_trusted(reservation->tries.at[i].history);
    /* Backends often do not support a model, and each retry costs a load. */
    bool loaded_elsewhere = failure->flags & FLAG_AT_LOAD &&
                            cost_is_known(&curve_state_of(reservation->placement)->cost);
    if (failure->flags & FLAG_UNSUPPORTED && !loaded_elsewhere && (any_trusted || tries > 1))
        return (struct decision){ANY_RANK, "the backend does not support it"};
    if (tries >= MAX_TRIES)
        return (struct decision){ANY_RANK, "no tries are left"};
    int rank = trusted_worker(reservation);
    if (rank != ANY_RANK)
        return (struct decision){rank, "a rank that tried it before is more reliable"};
    if (any_trusted && (tries > 1 || failure->status == POINT_OOM))
        return (struct decision){ANY_RANK,
                                 "other tasks succeed on that rank, so the batch is at fault"};
    if ((rank = untried_worker(reservation)) != ANY_RANK)
        return (struct decision){rank, "the rank may be at fault"};
    if (tries == 1 && (failure->status == POINT_CRASHED || failure->status == POINT_TIMEOUT))
        return (struct decision){reservation->scheduled.members.at[0], "it may not recur"};
    return (struct decision){ANY_RANK, "no other rank can try it"};
}

int retry_choose(struct reservation *reservation, const struct point *failure) {
    const struct curve_state *curve = curve_state_of(reservation->placement);
    const struct ranks *members = &reservation->scheduled.members;
    int rank = members->at[0];
    for (size_t i = 0; i < members->count; i++)
        rank = members->at[i] == failure->rank ? members->at[i] : rank;
    struct worker *worker = &curve->set->workers->at[rank];
    vec_push(&reservation->tries, (struct failed_try){worker, worker->history, failure->status});
    struct decision decision = decide(reservation, failure);
    curve_trace(curve, "batch %" PRId64 " failed on rank %d (%s, try %zu of %d) and is %s: %s",
                failure->batch, rank, point_status_names[failure->status], reservation->tries.count,
                MAX_TRIES, decision.rank == ANY_RANK ? "not retried" : "retried", decision.why);
    return decision.rank;
}

void retry_note_success(const struct reservation *reservation, struct ranks *retiring) {
    const struct ranks *members = &reservation->scheduled.members;
    const struct curve_state *curve = curve_state_of(reservation->placement);
    for (size_t i = 0; i < members->count; i++) {
        struct worker_history *history = &curve->set->workers->at[members->at[i]].history;
        *history = (struct worker_history){.successes = history->successes + 1};
    }
    for (size_t i = 0; i < reservation->tries.count; i++) {
        struct worker *worker = reservation->tries.at[i].worker;
        if (worker->removed ||
            worker->history.successes != reservation->tries.at[i].history.successes)
            continue;
        bool retires = ++worker->history.failure_count == FAILURES_TO_RETIRE;
        if (retires)
            vec_push(retiring, worker->rank);
        curve_trace(curve,
                    "rank %d %s: its failed task succeeded on rank %d (failure count %zu of %d)",
                    worker->rank, retires ? "is retired" : "is suspect", members->at[0],
                    worker->history.failure_count, FAILURES_TO_RETIRE);
    }
}
