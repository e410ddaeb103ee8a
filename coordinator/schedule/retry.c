/* A failure may be the model's or the worker's, and only another worker can tell which. */
#include "coordinator/schedule/state.h"

enum {
    /* Workers that have yet to succeed may all be broken, so a job gets more tries among them. */
    MAX_TRIES = 4,
    /* Jobs in a row that fail on a worker and work elsewhere, before it is retired. */
    FAILURES_TO_RETIRE = 3,
};

static bool is_trusted(const struct worker *worker) {
    return worker->successes && !worker->failure_count;
}

/* The higher the better; negative for a worker that has had its try. */
static int fitness(const struct schedule *schedule, const struct reservation *reservation,
                   int number) {
    const struct worker *worker = &schedule->workers.at[number];
    bool new_host = true;
    for (size_t i = 0; i < reservation->tries.count; i++) {
        int tried = reservation->tries.at[i].worker;
        if (tried == number)
            return -1;
        new_host = new_host && schedule->workers.at[tried].host != worker->host;
    }
    return 16 * !worker->failure_count + 8 * is_trusted(worker) + 4 * new_host +
           2 * !worker->queue.count + !worker->running;
}

static int other_worker(const struct schedule *schedule, const struct reservation *reservation) {
    const struct curve_state *curve = reservation->curve;
    const struct pool *pool = pool_of(schedule, curve);
    int best = ANY_WORKER, best_fitness = -1;
    if (curve->settings.worker != ANY_WORKER || pool->alive <= curve->settings.gang)
        return ANY_WORKER;
    bool one_host = pool->fullest_host >= curve->settings.gang;
    for (size_t i = 0; i < pool->workers.count; i++) {
        int number = pool->workers.at[i], fit = fitness(schedule, reservation, number);
        size_t neighbours = pool->hosts.at[schedule->workers.at[number].host].count;
        if (fit > best_fitness && (!one_host || neighbours >= curve->settings.gang)) {
            best = number;
            best_fitness = fit;
        }
    }
    return best;
}

/* The member that the failure names. */
static int culprit_of(const struct reservation *reservation, const struct point *failure) {
    const struct ranks *members = &reservation->scheduled.members;
    for (size_t i = 0; i < members->count; i++)
        if (members->at[i] == failure->rank)
            return members->at[i];
    return members->at[0];
}

/* A sound worker that has tried the job, if the last try may only show that its worker is not. */
static int sounder_worker(const struct schedule *schedule, const struct reservation *reservation) {
    const struct failed_try *last = &reservation->tries.at[reservation->tries.count - 1];
    for (const struct failed_try *earlier = reservation->tries.at; !last->trusted && earlier < last;
         earlier++) {
        const struct worker *worker = &schedule->workers.at[earlier->worker];
        if (!worker->removed && is_trusted(worker) &&
            reservation->curve->settings.worker == ANY_WORKER &&
            (earlier->status != last->status || schedule->workers.at[last->worker].failure_count))
            return earlier->worker;
    }
    return ANY_WORKER;
}

int retry_choose(struct schedule *schedule, struct reservation *reservation,
                 const struct point *failure) {
    int number = culprit_of(reservation, failure);
    const struct worker *culprit = &schedule->workers.at[number];
    vec_push(&reservation->tries,
             (struct failed_try){number, culprit->successes, is_trusted(culprit), failure->status});
    size_t tries = reservation->tries.count;
    /* A backend that does not fit its model is common, and a second opinion costs a load. */
    bool loaded_elsewhere =
        failure->flags & FLAG_AT_LOAD && cost_is_known(&reservation->curve->cost);
    bool does_not_fit = failure->flags & FLAG_UNSUPPORTED && !loaded_elsewhere &&
                        (is_trusted(culprit) || tries > 1);
    if (does_not_fit || tries >= MAX_TRIES)
        return ANY_WORKER;
    bool believed = false;
    for (size_t i = 0; i < tries; i++)
        believed = believed || reservation->tries.at[i].trusted;
    int sounder = sounder_worker(schedule, reservation);
    if (sounder != ANY_WORKER || (believed && (tries > 1 || failure->status == POINT_OOM)))
        return sounder;
    int other = other_worker(schedule, reservation), leader = reservation->scheduled.members.at[0];
    bool may_be_chance = failure->status == POINT_CRASHED || failure->status == POINT_TIMEOUT;
    return other == ANY_WORKER && tries == 1 && may_be_chance ? leader : other;
}

void retry_note_success(struct schedule *schedule, const struct reservation *reservation) {
    const struct ranks *members = &reservation->scheduled.members;
    for (size_t i = 0; i < members->count; i++) {
        schedule->workers.at[members->at[i]].successes++;
        schedule->workers.at[members->at[i]].failure_count = 0;
    }
    for (size_t i = 0; i < reservation->tries.count; i++) {
        const struct failed_try *failed = &reservation->tries.at[i];
        struct worker *worker = &schedule->workers.at[failed->worker];
        if (!worker->removed && worker->successes == failed->successes &&
            ++worker->failure_count == FAILURES_TO_RETIRE)
            vec_push(&schedule->retiring, failed->worker);
    }
}
