/* A failure may be the model's or the worker's, and only another worker can tell which. */
#include "coordinator/schedule/state.h"

enum {
    /* Workers that have yet to succeed may all be broken, so a job gets more tries among them. */
    MOST_TRIES = 4,
    /* Jobs in a row that fail on a worker and work elsewhere, before it is retired. */
    STRIKES_TO_RETIRE = 3,
};

static bool is_trusted(const struct worker *worker) {
    return worker->successes && !worker->strikes;
}

/* The higher the better; negative for a worker that has had its try. */
static int fitness(const struct schedule *schedule, const struct booking *booking, int number) {
    const struct worker *worker = &schedule->workers.at[number];
    bool new_host = true;
    for (size_t i = 0; i < booking->tries.count; i++) {
        int tried = booking->tries.at[i].worker;
        if (tried == number)
            return -1;
        new_host = new_host && schedule->workers.at[tried].host != worker->host;
    }
    return 16 * !worker->strikes + 8 * is_trusted(worker) + 4 * new_host +
           2 * !worker->queue.count + !worker->running;
}

static int other_worker(const struct schedule *schedule, const struct booking *booking) {
    const struct track *track = booking->track;
    const struct pool *pool = pool_of(schedule, track);
    int best = ANY_WORKER, best_fitness = -1;
    if (track->settings.worker != ANY_WORKER || pool->alive <= track->settings.gang)
        return ANY_WORKER;
    bool one_host = pool->fullest_host >= track->settings.gang;
    for (size_t i = 0; i < pool->workers.count; i++) {
        int number = pool->workers.at[i], fit = fitness(schedule, booking, number);
        size_t neighbours = pool->hosts.at[schedule->workers.at[number].host].count;
        if (fit > best_fitness && (!one_host || neighbours >= track->settings.gang)) {
            best = number;
            best_fitness = fit;
        }
    }
    return best;
}

/* The member that the failure names. */
static int culprit_of(const struct booking *booking, const struct point *failure) {
    const struct ranks *members = &booking->assignment.members;
    for (size_t i = 0; i < members->count; i++)
        if (members->at[i] == failure->rank)
            return members->at[i];
    return members->at[0];
}

/* A sound worker that has tried the job, if the last try may only show that its worker is not. */
static int sounder_worker(const struct schedule *schedule, const struct booking *booking) {
    const struct failed_try *last = &booking->tries.at[booking->tries.count - 1];
    for (const struct failed_try *earlier = booking->tries.at; !last->trusted && earlier < last;
         earlier++) {
        const struct worker *worker = &schedule->workers.at[earlier->worker];
        if (!worker->removed && is_trusted(worker) &&
            booking->track->settings.worker == ANY_WORKER &&
            (earlier->status != last->status || schedule->workers.at[last->worker].strikes))
            return earlier->worker;
    }
    return ANY_WORKER;
}

int retry_choose(struct schedule *schedule, struct booking *booking, const struct point *failure) {
    int number = culprit_of(booking, failure);
    const struct worker *culprit = &schedule->workers.at[number];
    vec_push(&booking->tries,
             (struct failed_try){number, culprit->successes, is_trusted(culprit), failure->status});
    size_t tries = booking->tries.count;
    /* A backend that does not fit its model is common, and a second opinion costs a load. */
    bool loaded_elsewhere = failure->flags & FLAG_AT_LOAD && cost_is_known(&booking->track->cost);
    bool does_not_fit = failure->flags & FLAG_UNSUPPORTED && !loaded_elsewhere &&
                        (is_trusted(culprit) || tries > 1);
    if (does_not_fit || tries >= MOST_TRIES)
        return ANY_WORKER;
    bool believed = false;
    for (size_t i = 0; i < tries; i++)
        believed = believed || booking->tries.at[i].trusted;
    int sounder = sounder_worker(schedule, booking);
    if (sounder != ANY_WORKER || (believed && (tries > 1 || failure->status == POINT_OOM)))
        return sounder;
    int other = other_worker(schedule, booking), leader = booking->assignment.members.at[0];
    bool may_be_chance = failure->status == POINT_CRASHED || failure->status == POINT_TIMEOUT;
    return other == ANY_WORKER && tries == 1 && may_be_chance ? leader : other;
}

void retry_note_success(struct schedule *schedule, const struct booking *booking) {
    const struct ranks *members = &booking->assignment.members;
    for (size_t i = 0; i < members->count; i++) {
        schedule->workers.at[members->at[i]].successes++;
        schedule->workers.at[members->at[i]].strikes = 0;
    }
    for (size_t i = 0; i < booking->tries.count; i++) {
        const struct failed_try *failed = &booking->tries.at[i];
        struct worker *worker = &schedule->workers.at[failed->worker];
        if (!worker->removed && worker->successes == failed->successes &&
            ++worker->strikes == STRIKES_TO_RETIRE)
            vec_push(&schedule->retiring, failed->worker);
    }
}
