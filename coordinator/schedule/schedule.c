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

struct curve_state *schedule_add_curve(struct schedule *schedule,
                                       const struct curve_settings *settings,
                                       const struct points *points) {
    struct curve_state *curve = memory_new(1, sizeof *curve);
    curve->settings = *settings;
    curve->entry.order = schedule->curves.count;
    struct pool *pool = pool_of(schedule, curve);
    curve->lane =
        find_lane(settings->worker == ANY_WORKER ? &pool->lanes
                                                 : &schedule->workers.at[settings->worker].lanes,
                  settings->gang);
    vec_push(&schedule->curves, curve);
    schedule->open_curves++;
    pool->curves++;
    pool->has_gangs |= settings->gang > 1;
    for (size_t i = 0; i < points->count; i++)
        curve_state_learn(schedule, curve, points->at[i]);
    curve_state_replan(schedule, curve);
    return curve;
}

void schedule_isolate(struct curve_state *curve, int64_t stage, int64_t batch) {
    vec_push(&curve->isolated, (struct task_key){stage, batch});
}

void schedule_change_search(struct curve_state *curve, const struct search_settings *search) {
    curve->settings.search = *search;
}

/* An offer depends on how many curves there are, so those of new tracks are made again. */
static void offer_new_curves(struct schedule *schedule) {
    for (; schedule->offered_curves < schedule->curves.count; schedule->offered_curves++)
        curve_state_offer(schedule, schedule->curves.at[schedule->offered_curves]);
}

/* Whether the worker found something to do, or to wait for. */
static bool serve(struct schedule *schedule, int number) {
    struct worker *worker = &schedule->workers.at[number];
    if (worker->running || worker->removed)
        return true;
    if (worker->queue.count) {
        reservation_try_start(schedule, worker->queue.at[0]);
        return true;
    }
    struct reservation *reservation = choose_reservation(schedule, number);
    if (!reservation) {
        worker_set_idle(schedule, number, !worker->kept_out);
        return false;
    }
    reservation_place(schedule, reservation);
    reservation_try_start(schedule, reservation);
    curve_state_offer(schedule, reservation->curve);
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
    offer_new_curves(schedule);
    do {
        serve_ready(schedule);
        for (size_t i = 0; i < schedule->pools.count; i++)
            if (schedule->pools.at[i].has_news)
                serve_idle(schedule, &schedule->pools.at[i]);
    } while (schedule->ready.count);
    if (schedule->alone.count)
        reservation_try_start(schedule, schedule->alone.at[0]);
}

const struct scheduled_task *schedule_running(const struct schedule *schedule, int worker) {
    const struct reservation *reservation = schedule->workers.at[worker].running;
    return reservation ? &reservation->scheduled : NULL;
}

static bool try_again(struct schedule *schedule, struct reservation *reservation,
                      const struct point *failure) {
    int worker = retry_choose(schedule, reservation, failure);
    if (worker == ANY_WORKER ||
        !gang_gather(schedule, reservation->curve, worker, true, &reservation->scheduled.members))
        return false;
    reservation_place(schedule, reservation);
    return true;
}

/* A cancelled job may have been booked again since, and must not be counted twice. */
static void take_points(struct schedule *schedule, const struct reservation *reservation,
                        const struct points *points) {
    const struct scheduled_task *scheduled = &reservation->scheduled;
    for (size_t i = 0; i < points->count; i++) {
        struct point *point = points->at[i];
        if (scheduled->cancelled && !reservation->curve->ended)
            point->flags |= FLAG_SUPERSEDED;
        bool counts = !scheduled->cancelled && !(point->flags & FLAG_SUPERSEDED);
        point->stage = scheduled->task.stage;
        point->role = counts ? scheduled->task.role : ROLE_SURPLUS;
        curve_state_learn(schedule, reservation->curve, point);
    }
}

bool schedule_judge(struct schedule *schedule, int leader, const struct points *points,
                    bool holds) {
    struct reservation *reservation = schedule->workers.at[leader].running;
    const struct point *last = points->count ? points->at[points->count - 1] : NULL;
    bool failed = last && !point_ran(last);
    bool stand = last && !(failed && reservation->scheduled.cancelled);
    reservation_release(schedule, reservation);
    for (size_t i = 0; !holds && i < reservation->scheduled.members.count; i++)
        worker_hold(schedule, reservation->scheduled.members.at[i], NULL, NULL);
    if (stand && failed && try_again(schedule, reservation, last))
        return false;
    if (stand)
        take_points(schedule, reservation, points);
    if (stand && !failed)
        retry_note_success(schedule, reservation);
    reservation_free(reservation);
    return stand;
}

void schedule_replan(struct schedule *schedule, struct curve_state *curve) {
    curve_state_replan(schedule, curve);
    while (schedule->retiring.count) {
        int worker = schedule->retiring.at[--schedule->retiring.count];
        schedule->hooks.retired(schedule->hooks.context, worker);
        schedule_remove_worker(schedule, worker);
    }
}

struct schedule_outlook schedule_outlook(const struct schedule *schedule) {
    struct schedule_outlook outlook = {schedule->running - schedule->cancelled, schedule->cancelled,
                                       schedule->open_curves, schedule->points_left, 0};
    for (size_t i = 0; i < schedule->pools.count; i++) {
        const struct pool *pool = &schedule->pools.at[i];
        if (pool->alive)
            outlook.seconds_left = fmax(outlook.seconds_left, pool_time_left(pool));
        if (pool->unknown_curves && pool->unknown_curves == pool->curves) {
            outlook.seconds_left = NAN;
            break;
        }
    }
    return outlook;
}

static void free_lanes(struct lanes *lanes) {
    for (size_t i = 0; i < lanes->count; i++) {
        free(lanes->at[i]->unattended.at);
        for (size_t priority = 0; priority < PRIORITY_NONE; priority++)
            free(lanes->at[i]->offers[priority].at);
        free(lanes->at[i]);
    }
    free(lanes->at);
}

static void discard(struct schedule *schedule, struct reservation *reservation) {
    reservation_release(schedule, reservation);
    reservation_free(reservation);
}

static void free_curve(struct curve_state *curve) {
    search_plan_free(&curve->plan);
    free(curve->points.at);
    free(curve->reservations.at);
    free(curve->holders.at);
    free(curve->isolated.at);
    free(curve);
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
    for (size_t i = 0; i < schedule->curves.count; i++) {
        struct curve_state *curve = schedule->curves.at[i];
        for (size_t left = curve->reservations.count; left-- > 0;)
            discard(schedule, curve->reservations.at[left]);
        free_curve(curve);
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
    free(schedule->curves.at);
    free(schedule->ready.at);
    free(schedule->retiring.at);
    free(schedule->alone.at);
    free(schedule);
}
