#include "coordinator/schedule/workers.h"

#include <assert.h>

/* Removes the elements that equal the value, keeping the order of the rest. */
#define vec_drop(vec, value)                                                                       \
    do {                                                                                           \
        size_t kept = 0;                                                                           \
        for (size_t each = 0; each < (vec)->count; each++)                                         \
            if ((vec)->at[each] != (value))                                                        \
                (vec)->at[kept++] = (vec)->at[each];                                               \
        (vec)->count = kept;                                                                       \
    } while (0)

static void set_idle(struct worker *worker, bool idle) {
    if (idle && !worker->idle)
        TAILQ_INSERT_TAIL(&worker->pool->idle, worker, idle_link);
    else if (!idle && worker->idle)
        TAILQ_REMOVE(&worker->pool->idle, worker, idle_link);
    worker->idle = idle;
}

static void wake(struct workers *workers, int rank) {
    struct worker *worker = &workers->at[rank];
    if (worker->woken || worker->running || worker->removed)
        return;
    worker->woken = true;
    vec_push(&workers->woken, rank);
}

void workers_add(struct workers *workers, size_t device_class, size_t host) {
    while (workers->pools.count <= device_class) {
        vec_push(&workers->pools, memory_new(1, sizeof(struct pool)));
        TAILQ_INIT(&workers->pools.at[workers->pools.count - 1]->idle);
    }
    struct pool *pool = workers->pools.at[device_class];
    int rank = (int)workers->count;
    assert(!workers->listed);
    vec_push(workers, (struct worker){rank, device_class, host, .pool = pool});
    while (pool->hosts.count <= host)
        vec_push(&pool->hosts, (struct ranks){0});
    vec_push(&pool->hosts.at[host], rank);
    vec_push(&pool->ranks, rank);
    if (pool->hosts.at[host].count > pool->max_per_host)
        pool->max_per_host = pool->hosts.at[host].count;
}

void workers_restrict_to_pinned(struct worker *worker) {
    struct pool *pool = worker->pool;
    if (worker->kept_out)
        return;
    worker->kept_out = pool->has_new_work = true;
    set_idle(worker, false);
    vec_drop(&pool->ranks, worker->rank);
    vec_drop(&pool->hosts.at[worker->host], worker->rank);
    pool->max_per_host = 0;
    for (size_t i = 0; i < pool->hosts.count; i++)
        if (pool->hosts.at[i].count > pool->max_per_host)
            pool->max_per_host = pool->hosts.at[i].count;
}

void workers_remove(struct worker *worker) {
    workers_restrict_to_pinned(worker);
    workers_unload(worker);
    worker->removed = true;
}

void workers_unload(struct worker *worker) {
    if (worker->loaded)
        vec_drop(&worker->loaded->loaded_on, worker->rank);
    worker->loaded = NULL;
    worker->loaded_with.count = 0;
}

struct placement placement_new(struct workers *workers, const struct curve_settings *settings) {
    assert(settings->device_class < workers->pools.count);
    struct pool *pool = workers->pools.at[settings->device_class];
    pool->has_gangs |= settings->gang > 1;
    return (struct placement){.pool = pool};
}

void placement_free(struct placement *placement) {
    free(placement->reservations.at);
    free(placement->loaded_on.at);
}

void workers_notify(struct workers *workers, const struct placement *placement, int pinned) {
    placement->pool->has_new_work = true;
    for (size_t i = 0; i < placement->loaded_on.count; i++)
        wake(workers, placement->loaded_on.at[i]);
    if (pinned != ANY_RANK)
        wake(workers, pinned);
}

static void serve_idle(struct workers *workers, struct pool *pool, serve_function *serve,
                       void *context) {
    /* Without gangs, a task that one idle worker declines is declined by all of them. */
    for (struct worker *worker = TAILQ_FIRST(&pool->idle); worker && !workers->isolated.count;) {
        assert(!worker->running && !worker->waiting.count && !worker->kept_out);
        if (serve(context, worker))
            worker = TAILQ_FIRST(&pool->idle);
        else
            worker = pool->has_gangs ? TAILQ_NEXT(worker, idle_link) : NULL;
    }
    pool->has_new_work = false;
}

void workers_serve(struct workers *workers, serve_function *serve, void *context) {
    for (; workers->listed < workers->count; workers->listed++)
        set_idle(&workers->at[workers->listed], !workers->at[workers->listed].kept_out);
    do {
        /* The list grows as it is served. Releasing an isolated task wakes every worker again. */
        for (size_t i = 0; i < workers->woken.count; i++) {
            struct worker *worker = &workers->at[workers->woken.at[i]];
            worker->woken = false;
            if (!workers->isolated.count && !worker->running && !worker->removed &&
                !serve(context, worker))
                set_idle(worker, !worker->kept_out);
        }
        workers->woken.count = 0;
        for (size_t i = 0; i < workers->pools.count; i++)
            if (workers->pools.at[i]->has_new_work)
                serve_idle(workers, workers->pools.at[i], serve, context);
    } while (workers->woken.count);
}

struct reservation *reservation_new(struct placement *placement, struct scheduled_task scheduled,
                                    const struct search_plan *plan, bool isolated) {
    size_t steps = scheduled.task.step_count;
    struct reservation *reservation =
        memory_resize(NULL, 1, sizeof *reservation + steps * sizeof *reservation->steps);
    scheduled.steps = reservation->steps;
    *reservation = (struct reservation){scheduled, placement, .isolated = isolated};
    for (size_t i = 0; i < steps; i++)
        reservation->steps[i] = search_plan_step(plan, &scheduled.task, i);
    return reservation;
}

void reservation_queue(struct workers *workers, struct reservation *reservation) {
    const struct ranks *members = &reservation->scheduled.members;
    assert(!reservation->started && !reservation->scheduled.cancelled);
    workers->waiting++;
    vec_push(&reservation->placement->reservations, reservation);
    if (reservation->isolated) {
        vec_push(&workers->isolated, reservation);
        return;
    }
    for (size_t i = 0; i < members->count; i++) {
        vec_push(&workers->at[members->at[i]].waiting, reservation);
        set_idle(&workers->at[members->at[i]], false);
    }
    wake(workers, members->at[0]);
}

bool reservation_can_start(const struct workers *workers, const struct reservation *reservation) {
    const struct ranks *members = &reservation->scheduled.members;
    if (workers->isolated.count)
        return reservation == workers->isolated.at[0] && !workers->running;
    for (size_t i = 0; i < members->count; i++) {
        const struct worker *member = &workers->at[members->at[i]];
        if (member->running || member->waiting.at[0] != reservation)
            return false;
    }
    return true;
}

void reservation_start(struct workers *workers, struct reservation *reservation,
                       double expected_end) {
    const struct ranks *members = &reservation->scheduled.members;
    for (size_t i = 0; i < members->count; i++) {
        struct worker *member = &workers->at[members->at[i]];
        assert(!member->running && !member->removed);
        member->running = reservation;
        vec_drop(&member->waiting, reservation);
        set_idle(member, false);
        if (member->loaded != reservation->placement) {
            workers_unload(member);
            member->loaded = reservation->placement;
            vec_push(&member->loaded->loaded_on, member->rank);
        }
        member->loaded_with.count = 0;
        for (size_t j = 0; members->count > 1 && j < members->count; j++)
            vec_push(&member->loaded_with, members->at[j]);
    }
    reservation->started = true;
    reservation->expected_end = expected_end;
    reservation->scheduled.number = ++workers->last_number;
    workers->waiting--;
    workers->running++;
}

void reservation_release(struct workers *workers, struct reservation *reservation) {
    const struct ranks *members = &reservation->scheduled.members;
    size_t *count = reservation->started ? &workers->running : &workers->waiting;
    assert(*count > 0);
    --*count;
    workers->cancelled -= reservation->scheduled.cancelled;
    reservation->started = false;
    vec_drop(&reservation->placement->reservations, reservation);
    for (size_t i = 0; i < members->count; i++) {
        struct worker *member = &workers->at[members->at[i]];
        if (member->running == reservation)
            member->running = NULL;
        vec_drop(&member->waiting, reservation);
        wake(workers, member->rank);
    }
    /* An idle worker may have lacked just these members for a gang of its own. */
    reservation->placement->pool->has_new_work |= reservation->placement->pool->has_gangs;
    if (reservation->isolated) {
        vec_drop(&workers->isolated, reservation);
        for (size_t i = 0; i < workers->count; i++)
            wake(workers, (int)i);
    }
}

void reservation_free(struct reservation *reservation) {
    free(reservation->scheduled.members.at);
    free(reservation->tries.at);
    free(reservation);
}

void reservation_discard(struct workers *workers, struct reservation *reservation) {
    reservation_release(workers, reservation);
    reservation_free(reservation);
}

void reservation_cancel(struct workers *workers, struct reservation *reservation) {
    assert(!reservation->scheduled.cancelled);
    if (!reservation->started) {
        reservation_discard(workers, reservation);
        return;
    }
    reservation->scheduled.cancelled = true;
    workers->cancelled++;
    vec_drop(&reservation->placement->reservations, reservation);
}

void workers_free(struct workers *workers) {
    for (size_t i = workers->isolated.count; i-- > 0;)
        reservation_discard(workers, workers->isolated.at[i]);
    for (size_t i = 0; i < workers->count; i++) {
        struct worker *worker = &workers->at[i];
        if (worker->running)
            reservation_discard(workers, worker->running);
        for (size_t j = worker->waiting.count; j-- > 0;)
            reservation_discard(workers, worker->waiting.at[j]);
        free(worker->waiting.at);
        free(worker->loaded_with.at);
    }
    assert(!workers->waiting && !workers->running && !workers->cancelled);
    for (size_t i = 0; i < workers->pools.count; i++) {
        struct pool *pool = workers->pools.at[i];
        for (size_t host = 0; host < pool->hosts.count; host++)
            free(pool->hosts.at[host].at);
        free(pool->hosts.at);
        free(pool->ranks.at);
        free(pool);
    }
    free(workers->at);
    free(workers->pools.at);
    free(workers->woken.at);
    free(workers->isolated.at);
}
