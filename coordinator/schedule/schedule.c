#include <math.h>

#include "coordinator/schedule/state.h"

struct schedule *schedule_new(struct schedule_hooks hooks) {
    struct schedule *schedule = memory_new(1, sizeof *schedule);
    schedule->hooks = hooks;
    schedule->deadline = schedule->allowed_s = INFINITY;
    return schedule;
}

void schedule_set_deadline(struct schedule *schedule, double now, double deadline) {
    schedule->deadline = deadline;
    schedule->allowed_s = deadline - now;
}

static struct lane *find_lane(struct lanes *lanes, size_t gang) {
    for (size_t i = 0; i < lanes->count; i++)
        if (lanes->at[i]->gang == gang)
            return lanes->at[i];
    struct lane *lane = memory_new(1, sizeof *lane);
    lane->gang = gang;
    vec_push(lanes, lane);
    return lane;
}

struct track *schedule_add_track(struct schedule *schedule, const struct track_settings *settings,
                                 const struct points *points) {
    struct track *track = memory_new(1, sizeof *track);
    track->settings = *settings;
    track->entry.order = schedule->tracks.count;
    struct pool *pool = pool_of(schedule, track);
    track->lane =
        find_lane(settings->worker == ANY_WORKER ? &pool->lanes
                                                 : &schedule->workers.at[settings->worker].lanes,
                  settings->gang);
    vec_push(&schedule->tracks, track);
    schedule->open_tracks++;
    pool->tracks++;
    pool->has_gangs |= settings->gang > 1;
    for (size_t i = 0; i < points->count; i++)
        track_learn(schedule, track, points->at[i]);
    track_replan(schedule, track);
    return track;
}

void schedule_isolate(struct track *track, int64_t stage, int64_t batch) {
    vec_push(&track->isolated, (struct job_key){stage, batch});
}

void schedule_change_search(struct track *track, const struct search_settings *search) {
    track->settings.search = *search;
}

/* An offer depends on how many curves there are, so those of new tracks are made again. */
static void offer_new_tracks(struct schedule *schedule) {
    for (; schedule->offered_tracks < schedule->tracks.count; schedule->offered_tracks++)
        track_offer(schedule, schedule->tracks.at[schedule->offered_tracks]);
}

/* Whether the worker found something to do, or to wait for. */
static bool serve(struct schedule *schedule, int number) {
    struct worker *worker = &schedule->workers.at[number];
    if (worker->running || worker->removed)
        return true;
    if (worker->queue.count) {
        booking_try_start(schedule, worker->queue.at[0]);
        return true;
    }
    struct booking *booking = choose_booking(schedule, number);
    if (!booking) {
        worker_set_idle(schedule, number, !worker->kept_out);
        return false;
    }
    booking_place(schedule, booking);
    booking_try_start(schedule, booking);
    track_offer(schedule, booking->track);
    return true;
}

static void serve_ready(struct schedule *schedule) {
    /* The list grows as it is served. All are woken again after a job that runs alone. */
    for (size_t i = 0; i < schedule->ready.count; i++) {
        int number = schedule->ready.at[i];
        schedule->workers.at[number].ready = false;
        if (!schedule->alone.count)
            serve(schedule, number);
    }
    schedule->ready.count = 0;
}

static void serve_idle(struct schedule *schedule, struct pool *pool) {
    /* But for gangs, what one idle worker finds not worth loading, none does. */
    for (int number = pool->first_idle; number != ANY_WORKER && !schedule->alone.count;) {
        if (serve(schedule, number))
            number = pool->first_idle;
        else
            number = pool->has_gangs ? schedule->workers.at[number].idle_after : ANY_WORKER;
    }
    pool->has_news = false;
}

void schedule_dispatch(struct schedule *schedule, double now) {
    schedule->now = now;
    offer_new_tracks(schedule);
    do {
        serve_ready(schedule);
        for (size_t i = 0; i < schedule->pools.count; i++)
            if (schedule->pools.at[i].has_news)
                serve_idle(schedule, &schedule->pools.at[i]);
    } while (schedule->ready.count);
    if (schedule->alone.count)
        booking_try_start(schedule, schedule->alone.at[0]);
}

const struct assignment *schedule_running(const struct schedule *schedule, int worker) {
    const struct booking *booking = schedule->workers.at[worker].running;
    return booking ? &booking->assignment : NULL;
}

static bool try_again(struct schedule *schedule, struct booking *booking,
                      const struct point *failure) {
    int worker = retry_choose(schedule, booking, failure);
    if (worker == ANY_WORKER ||
        !gang_gather(schedule, booking->track, worker, true, &booking->assignment.members))
        return false;
    booking_place(schedule, booking);
    return true;
}

/* A cancelled job may have been booked again since, and must not be counted twice. */
static void take_points(struct schedule *schedule, const struct booking *booking,
                        const struct points *points) {
    const struct assignment *assignment = &booking->assignment;
    for (size_t i = 0; i < points->count; i++) {
        struct point *point = points->at[i];
        if (assignment->cancelled && !booking->track->ended)
            point->flags |= FLAG_SUPERSEDED;
        bool counts = !assignment->cancelled && !(point->flags & FLAG_SUPERSEDED);
        point->stage = assignment->job.stage;
        point->role = counts ? assignment->job.role : ROLE_SURPLUS;
        track_learn(schedule, booking->track, point);
    }
}

bool schedule_judge(struct schedule *schedule, int leader, const struct points *points,
                    bool holds) {
    struct booking *booking = schedule->workers.at[leader].running;
    const struct point *last = points->count ? points->at[points->count - 1] : NULL;
    bool failed = last && !point_ran(last);
    bool stand = last && !(failed && booking->assignment.cancelled);
    booking_release(schedule, booking);
    for (size_t i = 0; !holds && i < booking->assignment.members.count; i++)
        worker_hold(schedule, booking->assignment.members.at[i], NULL, NULL);
    if (stand && failed && try_again(schedule, booking, last))
        return false;
    if (stand)
        take_points(schedule, booking, points);
    if (stand && !failed)
        retry_note_success(schedule, booking);
    booking_free(booking);
    return stand;
}

void schedule_replan(struct schedule *schedule, struct track *track) {
    track_replan(schedule, track);
    while (schedule->retiring.count) {
        int worker = schedule->retiring.at[--schedule->retiring.count];
        schedule->hooks.retired(schedule->hooks.context, worker);
        schedule_remove_worker(schedule, worker);
    }
}

struct schedule_outlook schedule_outlook(const struct schedule *schedule) {
    struct schedule_outlook outlook = {schedule->running - schedule->cancelled, schedule->cancelled,
                                       schedule->open_tracks, schedule->points_left, 0};
    for (size_t i = 0; i < schedule->pools.count; i++) {
        const struct pool *pool = &schedule->pools.at[i];
        if (pool->alive)
            outlook.seconds_left = fmax(outlook.seconds_left, pool_time_left(pool));
        if (pool->unknown_tracks && pool->unknown_tracks == pool->tracks) {
            outlook.seconds_left = NAN;
            break;
        }
    }
    return outlook;
}

static void free_lanes(struct lanes *lanes) {
    for (size_t i = 0; i < lanes->count; i++) {
        free(lanes->at[i]->unattended.at);
        for (size_t tier = 0; tier < TIER_NONE; tier++)
            free(lanes->at[i]->offers[tier].at);
        free(lanes->at[i]);
    }
    free(lanes->at);
}

static void discard(struct schedule *schedule, struct booking *booking) {
    booking_release(schedule, booking);
    booking_free(booking);
}

static void free_track(struct track *track) {
    search_plan_free(&track->plan);
    free(track->points.at);
    free(track->bookings.at);
    free(track->holders.at);
    free(track->isolated.at);
    free(track);
}

static void free_pool(struct pool *pool) {
    for (size_t i = 0; i < pool->hosts.count; i++)
        free(pool->hosts.at[i].at);
    free(pool->hosts.at);
    free(pool->workers.at);
    free_lanes(&pool->lanes);
}

void schedule_free(struct schedule *schedule) {
    if (!schedule)
        return;
    for (size_t i = 0; i < schedule->workers.count; i++)
        if (schedule->workers.at[i].running)
            discard(schedule, schedule->workers.at[i].running);
    for (size_t i = 0; i < schedule->tracks.count; i++) {
        struct track *track = schedule->tracks.at[i];
        for (size_t left = track->bookings.count; left-- > 0;)
            discard(schedule, track->bookings.at[left]);
        free_track(track);
    }
    for (size_t i = 0; i < schedule->workers.count; i++) {
        free(schedule->workers.at[i].queue.at);
        free(schedule->workers.at[i].held_with.at);
        free_lanes(&schedule->workers.at[i].lanes);
    }
    for (size_t i = 0; i < schedule->pools.count; i++)
        free_pool(&schedule->pools.at[i]);
    free(schedule->workers.at);
    free(schedule->pools.at);
    free(schedule->tracks.at);
    free(schedule->ready.at);
    free(schedule->retiring.at);
    free(schedule->alone.at);
    free(schedule);
}
