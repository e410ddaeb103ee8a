#include "coordinator/schedule/state.h"

struct reservation *reservation_new(struct curve_state *curve, const struct search_task *task) {
    struct reservation *reservation =
        memory_resize(NULL, 1, sizeof *reservation + task->step_count * sizeof *reservation->steps);
    *reservation = (struct reservation){
        .scheduled = {.owner = curve->settings.owner, .task = *task, .steps = reservation->steps},
        .curve = curve,
        .alone = curve_state_is_isolated(curve, task)};
    for (size_t i = 0; i < task->step_count; i++)
        reservation->steps[i] = search_plan_step(&curve->plan, task, i);
    return reservation;
}

void reservation_place(struct schedule *schedule, struct reservation *reservation) {
    const struct ranks *members = &reservation->scheduled.members;
    vec_push(&reservation->curve->reservations, reservation);
    if (reservation->alone) {
        vec_push(&schedule->alone, reservation);
        return;
    }
    for (size_t i = 0; i < members->count; i++) {
        vec_push(&schedule->workers.at[members->at[i]].queue, reservation);
        worker_set_idle(schedule, members->at[i], false);
    }
    worker_wake(schedule, members->at[0]);
}

static bool can_start(const struct schedule *schedule, const struct reservation *reservation) {
    const struct ranks *members = &reservation->scheduled.members;
    if (schedule->alone.count)
        return reservation == schedule->alone.at[0] && !schedule->running;
    for (size_t i = 0; i < members->count; i++) {
        const struct worker *member = &schedule->workers.at[members->at[i]];
        if (member->running || member->queue.at[0] != reservation)
            return false;
    }
    return true;
}

bool reservation_try_start(struct schedule *schedule, struct reservation *reservation) {
    if (!can_start(schedule, reservation))
        return false;
    struct scheduled_task *scheduled = &reservation->scheduled;
    struct curve_state *curve = reservation->curve;
    bool loads = scheduled->task.fresh;
    for (size_t i = 0; i < scheduled->members.count; i++) {
        int number = scheduled->members.at[i];
        struct worker *member = &schedule->workers.at[number];
        loads = loads || member->holds != curve;
        member->running = reservation;
        vec_drop(&member->queue, reservation);
        worker_set_idle(schedule, number, false);
        worker_hold(schedule, number, curve, &scheduled->members);
    }
    reservation->started = true;
    reservation->started_at = schedule->now;
    reservation->expected_s = loads ? curve_state_load_s(schedule, curve) : 0;
    for (size_t i = 0; i < scheduled->task.step_count; i++)
        reservation->expected_s +=
            cost_of_step(&curve->cost, reservation->steps[i].batch, &reservation->steps[i].goal);
    if (!cost_is_known(&curve->cost))
        reservation->expected_s += tally_mean(&pool_of(schedule, curve)->point_s, 0);
    scheduled->number = ++schedule->last_number;
    schedule->running++;
    schedule->hooks.start(schedule->hooks.context, scheduled);
    return true;
}

void reservation_release(struct schedule *schedule, struct reservation *reservation) {
    const struct ranks *members = &reservation->scheduled.members;
    schedule->running -= reservation->started;
    schedule->cancelled -= reservation->started && reservation->scheduled.cancelled;
    reservation->started = false;
    vec_drop(&reservation->curve->reservations, reservation);
    for (size_t i = 0; i < members->count; i++) {
        struct worker *member = &schedule->workers.at[members->at[i]];
        if (member->running == reservation)
            member->running = NULL;
        vec_drop(&member->queue, reservation);
        worker_wake(schedule, members->at[i]);
    }
    /* These workers may be what an idle one lacked for a gang of its own. */
    struct pool *pool = pool_of(schedule, reservation->curve);
    pool->has_news |= pool->has_gangs;
    if (reservation->alone) {
        vec_drop(&schedule->alone, reservation);
        for (size_t i = 0; i < schedule->workers.count; i++)
            worker_wake(schedule, (int)i);
    }
}

void reservation_cancel(struct schedule *schedule, struct reservation *reservation) {
    if (!reservation->started) {
        reservation_release(schedule, reservation);
        reservation_free(reservation);
    } else if (!reservation->scheduled.cancelled) {
        reservation->scheduled.cancelled = true;
        schedule->cancelled++;
        vec_drop(&reservation->curve->reservations, reservation);
        schedule->hooks.cancel(schedule->hooks.context, &reservation->scheduled);
    }
}

void reservation_free(struct reservation *reservation) {
    free(reservation->scheduled.members.at);
    free(reservation->tries.at);
    free(reservation);
}
