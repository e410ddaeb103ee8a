#include "coordinator/schedule/state.h"

void schedule_add_worker(struct schedule *schedule, size_t device_class, size_t host) {
    int number = (int)schedule->workers.count;
    vec_push(&schedule->workers, (struct worker){.device_class = device_class, .host = host});
    while (schedule->pools.count <= device_class)
        vec_push(&schedule->pools,
                 (struct pool){.first_idle = ANY_WORKER, .last_idle = ANY_WORKER});
    struct pool *pool = &schedule->pools.at[device_class];
    while (pool->hosts.count <= host)
        vec_push(&pool->hosts, (struct ranks){0});
    vec_push(&pool->hosts.at[host], number);
    vec_push(&pool->workers, number);
    pool->alive++;
    if (pool->hosts.at[host].count > pool->fullest_host)
        pool->fullest_host = pool->hosts.at[host].count;
    worker_set_idle(schedule, number, true);
}

void schedule_keep_out(struct schedule *schedule, int number) {
    struct worker *worker = &schedule->workers.at[number];
    struct pool *pool = &schedule->pools.at[worker->device_class];
    if (worker->kept_out)
        return;
    worker->kept_out = true;
    worker_set_idle(schedule, number, false);
    pool->alive--;
    pool->has_news = true;
    vec_drop(&pool->workers, number);
    vec_drop(&pool->hosts.at[worker->host], number);
    pool->fullest_host = 0;
    for (size_t i = 0; i < pool->hosts.count; i++)
        if (pool->hosts.at[i].count > pool->fullest_host)
            pool->fullest_host = pool->hosts.at[i].count;
}

static void reopen(struct schedule *schedule, struct reservation *reservation) {
    struct curve_state *curve = reservation->curve;
    reservation_cancel(schedule, reservation);
    curve_state_offer(schedule, curve);
}

void schedule_remove_worker(struct schedule *schedule, int number) {
    struct worker *worker = &schedule->workers.at[number];
    schedule_keep_out(schedule, number);
    worker->removed = true;
    worker_hold(schedule, number, NULL, NULL);
    while (worker->queue.count)
        reopen(schedule, worker->queue.at[0]);
    for (size_t i = schedule->alone.count; i-- > 0;)
        if (!schedule->alone.at[i]->started)
            reopen(schedule, schedule->alone.at[i]);

    struct reservation *reservation = worker->running;
    if (reservation) {
        reopen(schedule, reservation);
        /* Only its leader can report a booking's end. */
        if (reservation->scheduled.members.at[0] == number) {
            reservation_release(schedule, reservation);
            reservation_free(reservation);
        }
    }
    for (size_t i = 0; i < schedule->curves.count; i++) {
        struct curve_state *curve = schedule->curves.at[i];
        if (!curve->ended && !curve_state_has_workers(schedule, curve))
            curve_state_end(schedule, curve, NULL);
    }
}

void worker_wake(struct schedule *schedule, int number) {
    struct worker *worker = &schedule->workers.at[number];
    if (worker->ready || worker->running || worker->removed)
        return;
    worker->ready = true;
    vec_push(&schedule->ready, number);
}

void worker_set_idle(struct schedule *schedule, int number, bool idle) {
    struct worker *workers = schedule->workers.at, *worker = &workers[number];
    struct pool *pool = &schedule->pools.at[worker->device_class];
    if (worker->idle == idle)
        return;
    worker->idle = idle;
    if (idle) {
        worker->idle_before = pool->last_idle;
        worker->idle_after = ANY_WORKER;
    }
    int before = worker->idle_before, after = worker->idle_after;
    *(before == ANY_WORKER ? &pool->first_idle : &workers[before].idle_after) =
        idle ? number : after;
    *(after == ANY_WORKER ? &pool->last_idle : &workers[after].idle_before) =
        idle ? number : before;
}

void worker_hold(struct schedule *schedule, int number, struct curve_state *curve,
                 const struct ranks *members) {
    struct worker *worker = &schedule->workers.at[number];
    if (worker->holds != curve) {
        if (worker->holds)
            vec_drop(&worker->holds->holders, number);
        if (curve)
            vec_push(&curve->holders, number);
        worker->holds = curve;
    }
    worker->held_with.count = 0;
    for (size_t i = 0; curve && members->count > 1 && i < members->count; i++)
        vec_push(&worker->held_with, members->at[i]);
}
