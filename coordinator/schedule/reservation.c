#include "coordinator/schedule/state.h"

struct booking *booking_new(struct track *track, const struct job *job) {
    struct booking *booking =
        memory_resize(NULL, 1, sizeof *booking + job->step_count * sizeof *booking->steps);
    *booking = (struct booking){
        .assignment = {.owner = track->settings.owner, .job = *job, .steps = booking->steps},
        .track = track,
        .alone = track_is_isolated(track, job)};
    for (size_t i = 0; i < job->step_count; i++)
        booking->steps[i] = search_plan_step(&track->plan, job, i);
    return booking;
}

void booking_place(struct schedule *schedule, struct booking *booking) {
    const struct ranks *members = &booking->assignment.members;
    vec_push(&booking->track->bookings, booking);
    if (booking->alone) {
        vec_push(&schedule->alone, booking);
        return;
    }
    for (size_t i = 0; i < members->count; i++) {
        vec_push(&schedule->workers.at[members->at[i]].queue, booking);
        worker_set_idle(schedule, members->at[i], false);
    }
    worker_wake(schedule, members->at[0]);
}

static bool can_start(const struct schedule *schedule, const struct booking *booking) {
    const struct ranks *members = &booking->assignment.members;
    if (schedule->alone.count)
        return booking == schedule->alone.at[0] && !schedule->running;
    for (size_t i = 0; i < members->count; i++) {
        const struct worker *member = &schedule->workers.at[members->at[i]];
        if (member->running || member->queue.at[0] != booking)
            return false;
    }
    return true;
}

bool booking_try_start(struct schedule *schedule, struct booking *booking) {
    if (!can_start(schedule, booking))
        return false;
    struct assignment *assignment = &booking->assignment;
    struct track *track = booking->track;
    bool loads = assignment->job.fresh;
    for (size_t i = 0; i < assignment->members.count; i++) {
        int number = assignment->members.at[i];
        struct worker *member = &schedule->workers.at[number];
        loads = loads || member->holds != track;
        member->running = booking;
        vec_drop(&member->queue, booking);
        worker_set_idle(schedule, number, false);
        worker_hold(schedule, number, track, &assignment->members);
    }
    booking->started = true;
    booking->started_at = schedule->now;
    booking->expected_s = loads ? track_load_s(schedule, track) : 0;
    for (size_t i = 0; i < assignment->job.step_count; i++)
        booking->expected_s +=
            cost_of_step(&track->cost, booking->steps[i].batch, &booking->steps[i].goal);
    if (!cost_is_known(&track->cost))
        booking->expected_s += tally_mean(&pool_of(schedule, track)->point_s, 0);
    assignment->number = ++schedule->last_number;
    schedule->running++;
    schedule->hooks.start(schedule->hooks.context, assignment);
    return true;
}

void booking_release(struct schedule *schedule, struct booking *booking) {
    const struct ranks *members = &booking->assignment.members;
    schedule->running -= booking->started;
    schedule->cancelled -= booking->started && booking->assignment.cancelled;
    booking->started = false;
    vec_drop(&booking->track->bookings, booking);
    for (size_t i = 0; i < members->count; i++) {
        struct worker *member = &schedule->workers.at[members->at[i]];
        if (member->running == booking)
            member->running = NULL;
        vec_drop(&member->queue, booking);
        worker_wake(schedule, members->at[i]);
    }
    /* These workers may be what an idle one lacked for a gang of its own. */
    struct pool *pool = pool_of(schedule, booking->track);
    pool->has_news |= pool->has_gangs;
    if (booking->alone) {
        vec_drop(&schedule->alone, booking);
        for (size_t i = 0; i < schedule->workers.count; i++)
            worker_wake(schedule, (int)i);
    }
}

void booking_cancel(struct schedule *schedule, struct booking *booking) {
    if (!booking->started) {
        booking_release(schedule, booking);
        booking_free(booking);
    } else if (!booking->assignment.cancelled) {
        booking->assignment.cancelled = true;
        schedule->cancelled++;
        vec_drop(&booking->track->bookings, booking);
        schedule->hooks.cancel(schedule->hooks.context, &booking->assignment);
    }
}

void booking_free(struct booking *booking) {
    free(booking->assignment.members.at);
    free(booking->tries.at);
    free(booking);
}
