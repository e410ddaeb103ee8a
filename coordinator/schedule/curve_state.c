/* A curve in the schedule: what its search wants, what that will cost, and where it is offered. */
#include <math.h>

#include "coordinator/schedule/state.h"

/* Until a curve has ended, a climb is taken to cost this many times its first point. */
static const double USUAL_CLIMB_RATIO = 64;

/* The part of the time before a deadline that is shared out equally among the curves. */
static const double FAIR_PART = 0.7;

static struct task_key key_of(const struct curve_state *curve, const struct search_task *task) {
    return (struct task_key){task->stage, curve->plan.steps.at[task->first_step].batch};
}

static bool is_for(const struct reservation *reservation, struct task_key key) {
    return reservation->scheduled.steps[0].batch == key.batch &&
           reservation->scheduled.task.stage == key.stage;
}

static bool is_reserved(const struct curve_state *curve, const struct search_task *task) {
    struct task_key key = key_of(curve, task);
    for (size_t i = 0; i < curve->reservations.count; i++)
        if (is_for(curve->reservations.at[i], key))
            return true;
    return false;
}

bool curve_state_is_isolated(const struct curve_state *curve, const struct search_task *task) {
    struct task_key key = key_of(curve, task);
    for (size_t i = 0; i < curve->isolated.count; i++)
        if (curve->isolated.at[i].stage == key.stage && curve->isolated.at[i].batch == key.batch)
            return true;
    return false;
}

bool curve_state_has_workers(const struct schedule *schedule, const struct curve_state *curve) {
    int leader = curve->settings.worker;
    size_t alive = pool_of(schedule, curve)->alive;
    if (leader == ANY_WORKER)
        return alive >= curve->settings.gang;
    const struct worker *worker = &schedule->workers.at[leader];
    return !worker->removed && alive + worker->kept_out >= curve->settings.gang;
}

double curve_state_load_s(const struct schedule *schedule, const struct curve_state *curve) {
    return curve->cost.load_s > 0 ? curve->cost.load_s
                                  : tally_mean(&pool_of(schedule, curve)->load_s, 0);
}

const struct search_task *curve_state_guess_after(const struct curve_state *curve, double seconds) {
    for (const struct search_task *task = curve->next;
         task < curve->plan.tasks.at + curve->plan.tasks.count; task++) {
        if (is_reserved(curve, task) || curve_state_is_isolated(curve, task))
            continue;
        if (seconds <= 0)
            return task;
        seconds -= cost_predict(&curve->cost, &curve->plan, task);
    }
    return NULL;
}

static void tally_add(struct tally *tally, double value) {
    tally->sum += value;
    tally->count++;
}

void curve_state_learn(struct schedule *schedule, struct curve_state *curve, struct point *point) {
    struct pool *pool = pool_of(schedule, curve);
    curve->lane->used_s += cost_of_point(point) * (double)curve->settings.gang;
    if (point->flags & FLAG_SUPERSEDED)
        return;
    vec_push(&curve->points, point);
    cost_learn(&curve->cost, point);
    curve->has_failed |= !point_ran(point);
    tally_add(&pool->point_s, cost_of_point(point));
    if (point->load_ms > 0)
        tally_add(&pool->load_s, point->load_ms / 1000);
}

/* Large sizes go first so that no long point is left for last. But a smaller one must first show
 * which curves are long, if there are more than can start at once; and after a failure, going down
 * would only meet more failures. */
static bool goes_large_first(const struct schedule *schedule, const struct curve_state *curve) {
    const struct pool *pool = pool_of(schedule, curve);
    bool scouts = !cost_is_known(&curve->cost) && pool->curves > pool->alive;
    return curve->settings.large_first && curve->settings.worker == ANY_WORKER &&
           pool->alive >= 2 * curve->settings.gang && !curve->has_failed && !scouts &&
           isinf(schedule->deadline);
}

static enum priority priority_of(const struct schedule *schedule, const struct curve_state *curve,
                                 const struct search_task *task, double seconds) {
    if (!task->needed)
        return curve->settings.gang > 1 || curve_state_is_isolated(curve, task)
                   ? PRIORITY_NONE
                   : PRIORITY_SPECULATIVE;
    const struct pool *pool = pool_of(schedule, curve);
    double share_s = FAIR_PART * schedule->allowed_s * (double)pool->alive /
                     (double)(pool->curves * curve->settings.gang);
    bool had_its_share = curve->points.count && curve->cost.spent_s + seconds > share_s;
    return isfinite(schedule->deadline) && (task->fine || had_its_share) ? PRIORITY_DEFERRED
                                                                         : PRIORITY_NEEDED;
}

/* Finds the next job, and returns the time of all the needed ones, booked or not. */
static double survey_jobs(const struct schedule *schedule, struct curve_state *curve) {
    bool large_first = goes_large_first(schedule, curve);
    double needed_s = 0;
    curve->priority = PRIORITY_NONE;
    curve->open_s = curve->path_s = 0;
    for (size_t i = 0; i < curve->plan.tasks.count; i++) {
        const struct search_task *task = &curve->plan.tasks.at[i];
        double seconds = cost_predict(&curve->cost, &curve->plan, task);
        needed_s += task->needed ? seconds : 0;
        if (is_reserved(curve, task))
            continue;
        if (task->needed) {
            curve->open_s += seconds;
            curve->path_s = fmax(curve->path_s, seconds);
        }
        enum priority priority = priority_of(schedule, curve, task, seconds);
        if (priority < curve->priority ||
            (priority == curve->priority && task->needed && large_first)) {
            curve->priority = priority;
            curve->next = task;
            curve->next_s = seconds;
        }
    }
    return needed_s;
}

/* What a climb will cost beyond the jobs that are needed now. */
static double climb_ahead_s(const struct schedule *schedule, const struct curve_state *curve,
                            double needed_s) {
    const struct search_plan *plan = &curve->plan;
    double guessed_s = 0;
    for (size_t i = plan->tasks.count; i-- > 0 && !plan->tasks.at[i].needed;)
        guessed_s += cost_predict(&curve->cost, plan, &plan->tasks.at[i]);
    double ratio = tally_mean(&pool_of(schedule, curve)->climb_ratio, USUAL_CLIMB_RATIO);
    double usual_s = ratio * curve->cost.smallest.seconds - curve->cost.spent_s - needed_s;
    return guessed_s > 0 ? fmax(guessed_s, usual_s) : 0;
}

static void account(struct schedule *schedule, struct curve_state *curve, double work_s) {
    struct pool *pool = pool_of(schedule, curve);
    bool unknown = !curve->ended && !cost_is_known(&curve->cost);
    size_t points_left = curve->ended ? 0 : curve->plan.points_left;
    pool->work_s += work_s - curve->work_s;
    pool->unknown_curves += (size_t)unknown - curve->counted_unknown;
    schedule->points_left += points_left - curve->points_left;
    curve->work_s = work_s;
    curve->counted_unknown = unknown;
    curve->points_left = points_left;
}

static void announce(struct schedule *schedule, struct curve_state *curve) {
    struct pool *pool = pool_of(schedule, curve);
    struct lane *lane = curve->lane;
    bool unattended = curve->priority == PRIORITY_NEEDED && !curve->reservations.count;
    double score = curve->path_s + curve->work_s / fmax((double)pool->alive, 1);
    if (curve->priority ==
        PRIORITY_DEFERRED) /* coarse before fine, then the curve that has had least */
        score = !curve->next->fine + 1 / (2 + curve->cost.spent_s);
    else if (!cost_is_known(&curve->cost)) /* new curves first; helpers spread evenly over them */
        score = unattended ? INFINITY : -(double)curve->reservations.count;
    heap_put(unattended ? &lane->unattended : &lane->offers[curve->priority], &curve->entry, score);

    pool->has_news = true;
    for (size_t i = 0; i < curve->holders.count; i++)
        worker_wake(schedule, curve->holders.at[i]);
    if (curve->settings.worker != ANY_WORKER)
        worker_wake(schedule, curve->settings.worker);
}

void curve_state_offer(struct schedule *schedule, struct curve_state *curve) {
    if (curve->ended)
        return;
    double needed_s = survey_jobs(schedule, curve);
    double ahead_s = climb_ahead_s(schedule, curve, needed_s);
    curve->path_s += ahead_s;
    account(schedule, curve, (needed_s + ahead_s) * (double)curve->settings.gang);
    if (curve->priority == PRIORITY_NONE)
        heap_remove(&curve->entry);
    else
        announce(schedule, curve);
}

static void update_roles(const struct schedule *schedule, const struct curve_state *curve) {
    for (size_t i = 0; i < curve->points.count; i++) {
        struct point *point = curve->points.at[i];
        int64_t role = curve->plan.counted.at[i] ? ROLE_SEARCH : ROLE_SURPLUS;
        if (point->role != ROLE_CONFIRM && point->role != role) {
            point->role = role;
            schedule->hooks.role_changed(schedule->hooks.context, point);
        }
    }
}

static bool is_wanted(const struct curve_state *curve, const struct reservation *reservation) {
    for (size_t i = 0; i < curve->plan.tasks.count; i++)
        if (is_for(reservation, key_of(curve, &curve->plan.tasks.at[i])))
            return true;
    return false;
}

void curve_state_end(struct schedule *schedule, struct curve_state *curve,
                     const char *stop_reason) {
    struct pool *pool = pool_of(schedule, curve);
    curve->ended = true;
    curve->priority = PRIORITY_NONE;
    heap_remove(&curve->entry);
    while (curve->reservations.count)
        reservation_cancel(schedule, curve->reservations.at[0]);
    account(schedule, curve, 0);
    schedule->open_curves--;
    if (curve->cost.smallest.seconds > 0 && stop_reason) {
        tally_add(&pool->curve_s, curve->cost.spent_s * (double)curve->settings.gang);
        tally_add(&pool->climb_ratio, curve->cost.spent_s / curve->cost.smallest.seconds);
    }
    search_plan_free(&curve->plan);
    schedule->hooks.ended(schedule->hooks.context, curve->settings.owner, stop_reason);
}

void curve_state_replan(struct schedule *schedule, struct curve_state *curve) {
    if (curve->ended)
        return;
    search_plan(&curve->settings.search, &curve->points, &curve->plan);
    update_roles(schedule, curve);
    if (curve->plan.stop_reason || !curve_state_has_workers(schedule, curve)) {
        curve_state_end(schedule, curve, curve->plan.stop_reason);
        return;
    }
    for (size_t i = curve->reservations.count; i-- > 0;)
        if (!is_wanted(curve, curve->reservations.at[i]))
            reservation_cancel(schedule, curve->reservations.at[i]);
    curve_state_offer(schedule, curve);
}
