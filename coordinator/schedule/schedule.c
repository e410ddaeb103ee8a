/* Terms. A worker is a rank with one device, and a pool is the workers of one device class. A task
 * is a few batch sizes that a curve's search asks for. It is needed, or speculative if the search
 * may yet end before it. It runs on a gang of one or more workers, whose leader reports the result;
 * a pinned curve has a fixed leader. A reservation is a task from the choice of its gang until its
 * result. A curve's work is the device time that it has left, and its critical path is the part of
 * that which more workers cannot shorten. Both are estimated from its points so far.
 *
 * Method. After each result the curve's search runs again, the tasks that it no longer asks for are
 * cancelled, and the curve offers its next task in a queue. A free worker takes the task of highest
 * priority. It prefers the model that it has loaded, then the longest curve that has no worker. It
 * joins another worker's curve only if the task would otherwise wait longer than loading takes. An
 * urgent curve, whose critical path may decide when the sweep ends, overrides these preferences.
 * A task reserves its whole gang at once and each worker serves its reservations oldest first, so
 * gangs cannot deadlock. An isolated task waits until no other runs, and none starts meanwhile.
 *
 * Calls run one way: schedule -> choose, retry -> curve_state -> workers, cost, heap. */
#include "coordinator/schedule/schedule.h"

#include <assert.h>
#include <math.h>

#include "coordinator/schedule/choose.h"
#include "coordinator/schedule/retry.h"

struct schedule {
    struct schedule_hooks hooks;
    struct workers workers;
    struct curve_set curves;
    struct ranks retiring; /* removed by the next schedule_replan */
    struct map traced;     /* for choose_task */
    double now;
};

struct schedule *schedule_new(struct schedule_hooks hooks) {
    struct schedule *schedule = memory_new(1, sizeof *schedule);
    schedule->hooks = hooks;
    schedule->curves = (struct curve_set){.hooks = &schedule->hooks, .workers = &schedule->workers};
    schedule_set_deadline(schedule, 0, INFINITY);
    return schedule;
}

void schedule_free(struct schedule *schedule) {
    if (!schedule)
        return;
    workers_free(&schedule->workers);
    curve_set_free(&schedule->curves);
    free(schedule->retiring.at);
    map_free(&schedule->traced);
    free(schedule);
}

void schedule_set_deadline(struct schedule *schedule, double now, double deadline) {
    schedule->curves.deadline = deadline;
    schedule->curves.allowed_s = deadline - now;
    for (size_t i = 0; i < schedule->curves.offered; i++)
        curve_state_offer(schedule->curves.at[i]); /* workers may now take what they declined */
}

void schedule_add_worker(struct schedule *schedule, size_t device_class, size_t host) {
    workers_add(&schedule->workers, device_class, host);
    curve_set_add_worker(&schedule->curves);
}

void schedule_restrict_to_pinned(struct schedule *schedule, int rank) {
    workers_restrict_to_pinned(&schedule->workers.at[rank]);
}

static void trace_task(const struct schedule *schedule, const struct reservation *reservation,
                       const char *event) {
    const struct scheduled_task *scheduled = &reservation->scheduled;
    if (!schedule->hooks.trace)
        return;
    struct text ranks = {0};
    for (size_t i = 0; i < scheduled->members.count; i++)
        text_add_item(&ranks, ", ", "%d", scheduled->members.at[i]);
    hooks_trace(&schedule->hooks, scheduled->owner, "batch %" PRId64 " on rank%s %s %s",
                scheduled->steps[0].batch, scheduled->members.count > 1 ? "s" : "", ranks.data,
                event);
    free(ranks.data);
}

static void cancel(struct schedule *schedule, struct reservation *reservation, const char *event) {
    bool started = reservation->started;
    if (reservation->scheduled.cancelled)
        return;
    trace_task(schedule, reservation, event);
    reservation_cancel(&schedule->workers, reservation);
    if (started)
        schedule->hooks.cancel(schedule->hooks.context, &reservation->scheduled);
}

static void end_curve(struct schedule *schedule, struct curve_state *curve) {
    while (curve->placement.reservations.count)
        cancel(schedule, curve->placement.reservations.at[0], "is cancelled: the curve has ended");
    curve_state_end(curve);
}

void schedule_drop_curve(struct schedule *schedule, struct curve_state *curve) {
    if (!curve->ended)
        end_curve(schedule, curve);
}

static void replan(struct schedule *schedule, struct curve_state *curve) {
    const struct reservations *reservations = &curve->placement.reservations;
    if (curve->ended)
        return;
    curve_state_replan(curve);
    if (curve->plan.stop_reason || !curve_state_has_workers(curve))
        end_curve(schedule, curve);
    for (size_t i = reservations->count; i-- > 0;)
        if (!curve_state_wants(curve, reservations->at[i]))
            cancel(schedule, reservations->at[i], "is cancelled: the search no longer asks for it");
    curve_state_offer(curve);
}

static void reopen(struct schedule *schedule, struct reservation *reservation) {
    struct curve_state *curve = curve_state_of(reservation->placement);
    cancel(schedule, reservation, "is cancelled: a rank was removed");
    curve_state_offer(curve);
}

void schedule_remove_worker(struct schedule *schedule, int rank) {
    struct workers *workers = &schedule->workers;
    struct worker *worker = &workers->at[rank];
    workers_remove(worker);
    while (worker->waiting.count)
        reopen(schedule, worker->waiting.at[0]);
    for (size_t i = workers->isolated.count; i-- > 0;)
        if (!workers->isolated.at[i]->started)
            reopen(schedule, workers->isolated.at[i]);

    struct reservation *reservation = worker->running;
    if (reservation) {
        reopen(schedule, reservation);
        /* Without its leader, the task will never report a result. */
        if (reservation->scheduled.members.at[0] == rank)
            reservation_discard(workers, reservation);
    }
    for (size_t i = 0; i < schedule->curves.count; i++)
        if (!schedule->curves.at[i]->ended && !curve_state_has_workers(schedule->curves.at[i]))
            end_curve(schedule, schedule->curves.at[i]);
}

struct curve_state *schedule_add_curve(struct schedule *schedule,
                                       const struct curve_settings *settings,
                                       const struct points *points) {
    struct curve_state *curve = curve_state_new(&schedule->curves, settings);
    for (size_t i = 0; i < points->count; i++)
        curve_state_add_point(curve, points->at[i]);
    replan(schedule, curve);
    return curve;
}

void schedule_isolate(struct curve_state *curve, int64_t stage, int64_t batch) {
    vec_push(&curve->isolated, (struct task_key){stage, batch});
}

void schedule_change_search(struct curve_state *curve, const struct search_settings *search) {
    curve->settings.search = *search;
}

static void try_start(struct schedule *schedule, struct reservation *reservation) {
    if (!reservation_can_start(&schedule->workers, reservation))
        return;
    const struct scheduled_task *scheduled = &reservation->scheduled;
    const struct curve_state *curve = curve_state_of(reservation->placement);
    bool loads = scheduled->task.fresh;
    for (size_t i = 0; i < scheduled->members.count; i++)
        loads = loads || schedule->workers.at[scheduled->members.at[i]].loaded != &curve->placement;
    double seconds = loads ? curve_state_load_s(curve) : 0;
    for (size_t i = 0; i < scheduled->task.step_count; i++)
        seconds += cost_of_step(&curve->cost, scheduled->steps[i].batch, &scheduled->steps[i].goal);
    if (!cost_is_known(&curve->cost))
        seconds += tally_mean(&curve->workload->point_s, 0);
    reservation_start(&schedule->workers, reservation, schedule->now + seconds);
    trace_task(schedule, reservation, loads ? "starts, and loads the model" : "starts");
    schedule->hooks.start(schedule->hooks.context, scheduled);
}

static void queue(struct schedule *schedule, struct reservation *reservation) {
    reservation_queue(&schedule->workers, reservation);
    if (reservation->isolated)
        trace_task(schedule, reservation, "is isolated: it waits until no other task runs");
    else if (!reservation_can_start(&schedule->workers, reservation))
        trace_task(schedule, reservation, "is reserved: it waits for earlier tasks there");
}

static bool serve(void *context, struct worker *worker) {
    struct schedule *schedule = context;
    if (worker->waiting.count) {
        try_start(schedule, worker->waiting.at[0]);
        return true;
    }
    struct reservation *reservation =
        choose_task(&schedule->curves, worker, schedule->now, &schedule->traced);
    if (reservation) {
        queue(schedule, reservation);
        try_start(schedule, reservation);
        curve_state_offer(curve_state_of(reservation->placement));
    } else if (!worker->idle && !worker->kept_out) {
        hooks_trace(&schedule->hooks, NULL,
                    "rank %d is idle: every task that it could lead is taken or declined",
                    worker->rank);
    }
    return reservation != NULL;
}

void schedule_dispatch(struct schedule *schedule, double now) {
    struct workers *workers = &schedule->workers;
    schedule->now = now;
    curve_set_offer_new(&schedule->curves);
    workers_serve(workers, serve, schedule);
    if (workers->isolated.count)
        try_start(schedule, workers->isolated.at[0]);
    assert(workers->running || !workers->waiting); /* no deadlock */
}

const struct scheduled_task *schedule_running(const struct schedule *schedule, int rank) {
    const struct reservation *reservation = schedule->workers.at[rank].running;
    return reservation ? &reservation->scheduled : NULL;
}

static bool try_again(struct schedule *schedule, struct reservation *reservation,
                      const struct point *failure) {
    int rank = retry_choose(reservation, failure);
    if (rank == ANY_RANK ||
        !choose_gang(curve_state_of(reservation->placement), &schedule->workers.at[rank], true,
                     &reservation->scheduled.members))
        return false;
    queue(schedule, reservation);
    return true;
}

static void take_points(const struct reservation *reservation, const struct points *points) {
    const struct scheduled_task *scheduled = &reservation->scheduled;
    struct curve_state *curve = curve_state_of(reservation->placement);
    for (size_t i = 0; i < points->count; i++) {
        struct point *point = points->at[i];
        /* A cancelled task may have been reserved again since, and must not count twice. */
        if (scheduled->cancelled && !curve->ended)
            point->flags |= FLAG_SUPERSEDED;
        bool counts = !scheduled->cancelled && !(point->flags & FLAG_SUPERSEDED);
        point->stage = scheduled->task.stage;
        point->role = counts ? scheduled->task.role : ROLE_SURPLUS;
        if (!counts)
            curve_trace(curve, "batch %" PRId64 " is %s: %s", point->batch,
                        point->flags & FLAG_SUPERSEDED ? "superseded" : "surplus",
                        scheduled->cancelled ? "its task was cancelled"
                                             : "the card was throttled or shared");
        curve_state_add_point(curve, point);
    }
}

bool schedule_finish_task(struct schedule *schedule, int leader, const struct points *points,
                          bool loaded) {
    struct reservation *reservation = schedule->workers.at[leader].running;
    assert(reservation && reservation->scheduled.members.at[0] == leader);
    const struct point *last = points->count ? points->at[points->count - 1] : NULL;
    bool failed = last && !point_ran(last);
    bool accepted = last && !(failed && reservation->scheduled.cancelled);
    if (!accepted)
        trace_task(schedule, reservation, "ends without a result to keep");
    reservation_release(&schedule->workers, reservation);
    for (size_t i = 0; !loaded && i < reservation->scheduled.members.count; i++)
        workers_unload(&schedule->workers.at[reservation->scheduled.members.at[i]]);
    if (accepted && failed && try_again(schedule, reservation, last))
        return false;
    if (accepted)
        take_points(reservation, points);
    if (accepted && !failed)
        retry_note_success(reservation, &schedule->retiring);
    reservation_free(reservation);
    return accepted;
}

void schedule_replan(struct schedule *schedule, struct curve_state *curve) {
    replan(schedule, curve);
    while (schedule->retiring.count) {
        int rank = schedule->retiring.at[--schedule->retiring.count];
        schedule->hooks.retired(schedule->hooks.context, rank);
        schedule_remove_worker(schedule, rank);
    }
}

struct schedule_progress schedule_progress(const struct schedule *schedule) {
    const struct workers *workers = &schedule->workers;
    const struct curve_set *curves = &schedule->curves;
    struct schedule_progress progress = {workers->running - workers->cancelled, workers->cancelled,
                                         curves->open, curves->points_left, 0};
    for (size_t i = 0; i < curves->workloads.count && !isnan(progress.seconds_left); i++) {
        const struct workload *workload = &curves->workloads.at[i];
        if (workload->unknown_curves && workload->unknown_curves == workload->curves)
            progress.seconds_left = NAN;
        else if (workload->pool->ranks.count)
            progress.seconds_left = fmax(progress.seconds_left, workload_left_s(workload));
    }
    return progress;
}
