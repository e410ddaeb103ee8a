#include "coordinator/schedule/curve_state.h"

#include <assert.h>
#include <math.h>

/* Until a curve of the class has ended, a scan is taken to cost this many times its first point. */
static const double USUAL_SCAN_RATIO = 64;

/* The part of the time before a deadline that is shared equally among the curves. */
static const double FAIR_PART = 0.7;

void curve_set_add_worker(struct curve_set *set) {
    assert(!set->count); /* the curves point into the workloads */
    for (size_t i = set->workloads.count; i < set->workers->pools.count; i++)
        vec_push(&set->workloads, (struct workload){.pool = set->workers->pools.at[i]});
}

void curve_set_offer_new(struct curve_set *set) {
    for (; set->offered < set->count; set->offered++)
        curve_state_offer(set->at[set->offered]);
}

double workload_left_s(const struct workload *workload) {
    size_t known = workload->curves - workload->unknown_curves;
    double usual_s = known ? (workload->work_s + workload->curve_s.sum) / (double)known : 0;
    usual_s += tally_mean(&workload->load_s, 0);
    return (workload->work_s + (double)workload->unknown_curves * usual_s) /
           (double)workload->pool->ranks.count;
}

static struct queue *find_queue(struct queues *queues, size_t gang) {
    for (size_t i = 0; i < queues->count; i++)
        if (queues->at[i]->gang == gang)
            return queues->at[i];
    struct queue *queue = memory_new(1, sizeof *queue);
    queue->gang = gang;
    vec_push(queues, queue);
    return queue;
}

struct curve_state *curve_state_new(struct curve_set *set, const struct curve_settings *settings) {
    struct curve_state *curve = memory_new(1, sizeof *curve);
    curve->entry.order = set->count;
    curve->set = set;
    curve->settings = *settings;
    curve->placement = placement_new(set->workers, settings);
    curve->workload = &set->workloads.at[settings->device_class];
    curve->plan.explain = set->hooks->trace != NULL;
    bool pinned = settings->worker != ANY_RANK;
    while (pinned && set->pinned.count <= (size_t)settings->worker)
        vec_push(&set->pinned, (struct queues){0});
    curve->queue = find_queue(pinned ? &set->pinned.at[settings->worker] : &curve->workload->queues,
                              settings->gang);
    vec_push(set, curve);
    set->open++;
    curve->workload->curves++;
    return curve;
}

static bool is_for(const struct reservation *reservation, struct task_key key) {
    return reservation->steps[0].batch == key.batch &&
           reservation->scheduled.task.stage == key.stage;
}

static bool is_reserved(const struct curve_state *curve, const struct search_task *task) {
    struct task_key key = search_plan_key(&curve->plan, task);
    for (size_t i = 0; i < curve->placement.reservations.count; i++)
        if (is_for(curve->placement.reservations.at[i], key))
            return true;
    return false;
}

static bool is_isolated(const struct curve_state *curve, const struct search_task *task) {
    struct task_key key = search_plan_key(&curve->plan, task);
    for (size_t i = 0; i < curve->isolated.count; i++)
        if (curve->isolated.at[i].stage == key.stage && curve->isolated.at[i].batch == key.batch)
            return true;
    return false;
}

struct reservation *curve_state_reserve(struct curve_state *curve, const struct search_task *task,
                                        struct ranks members) {
    assert(!curve->ended && !is_reserved(curve, task) && members.count == curve->settings.gang);
    assert(curve->settings.worker == ANY_RANK || curve->settings.worker == members.at[0]);
    struct scheduled_task scheduled = {
        .owner = curve->settings.owner, .task = *task, .members = members};
    return reservation_new(&curve->placement, scheduled, &curve->plan, is_isolated(curve, task));
}

bool curve_state_wants(const struct curve_state *curve, const struct reservation *reservation) {
    for (size_t i = 0; i < curve->plan.tasks.count; i++)
        if (is_for(reservation, search_plan_key(&curve->plan, &curve->plan.tasks.at[i])))
            return true;
    return false;
}

bool curve_state_has_workers(const struct curve_state *curve) {
    size_t in_pool = curve->placement.pool->ranks.count;
    if (curve->settings.worker == ANY_RANK)
        return in_pool >= curve->settings.gang;
    const struct worker *leader = &curve->set->workers->at[curve->settings.worker];
    return !leader->removed && in_pool + leader->kept_out >= curve->settings.gang;
}

double curve_state_load_s(const struct curve_state *curve) {
    return curve->cost.load_s > 0 ? curve->cost.load_s : tally_mean(&curve->workload->load_s, 0);
}

const struct search_task *curve_state_task_after(const struct curve_state *curve, double seconds) {
    for (const struct search_task *task = curve->next;
         task < curve->plan.tasks.at + curve->plan.tasks.count; task++) {
        if (is_reserved(curve, task) || is_isolated(curve, task))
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

void curve_state_add_point(struct curve_state *curve, struct point *point) {
    curve->queue->used_s += cost_of_point(point) * (double)curve->settings.gang;
    if (point->flags & FLAG_SUPERSEDED)
        return;
    vec_push(&curve->points, point);
    cost_learn(&curve->cost, point);
    curve->has_failed |= !point_ran(point);
    tally_add(&curve->workload->point_s, cost_of_point(point));
    if (point->load_ms > 0)
        tally_add(&curve->workload->load_s, point->load_ms / 1000);
}

/* Large sizes go first so that no long point is left for last. But with more curves than workers, a
 * small size must first show which curves are long; and after a failure, large sizes would fail. */
static bool goes_large_first(const struct curve_state *curve) {
    size_t workers = curve->placement.pool->ranks.count;
    bool needs_estimate = !cost_is_known(&curve->cost) && curve->workload->curves > workers;
    return curve->settings.large_first && curve->settings.worker == ANY_RANK &&
           workers >= 2 * curve->settings.gang && !curve->has_failed && !needs_estimate &&
           isinf(curve->set->deadline);
}

static double fair_share_s(const struct curve_state *curve) {
    return FAIR_PART * curve->set->allowed_s * (double)curve->placement.pool->ranks.count /
           (double)(curve->workload->curves * curve->settings.gang);
}

static enum priority priority_of(const struct curve_state *curve, const struct search_task *task,
                                 double seconds) {
    if (!task->needed)
        return curve->settings.gang > 1 || is_isolated(curve, task) ? PRIORITY_NONE
                                                                    : PRIORITY_SPECULATIVE;
    if (!isfinite(curve->set->deadline))
        return PRIORITY_NEEDED;
    bool over_share = curve->points.count && curve->cost.spent_s + seconds > fair_share_s(curve);
    return task->fine || over_share ? PRIORITY_DEFERRED : PRIORITY_NEEDED;
}

/* Returns the time of all the needed tasks, reserved or not. */
static double pick_next_task(struct curve_state *curve) {
    curve->large_first = goes_large_first(curve);
    double needed_s = 0;
    curve->priority = PRIORITY_NONE;
    curve->unreserved_s = curve->path_s = 0;
    for (size_t i = 0; i < curve->plan.tasks.count; i++) {
        const struct search_task *task = &curve->plan.tasks.at[i];
        double seconds = cost_predict(&curve->cost, &curve->plan, task);
        needed_s += task->needed ? seconds : 0;
        if (is_reserved(curve, task))
            continue;
        if (task->needed) {
            curve->unreserved_s += seconds;
            curve->path_s = fmax(curve->path_s, seconds);
        }
        enum priority priority = priority_of(curve, task, seconds);
        if (priority < curve->priority ||
            (priority == curve->priority && task->needed && curve->large_first)) {
            curve->priority = priority;
            curve->next = task;
            curve->next_s = seconds;
        }
    }
    return needed_s;
}

/* The time that a scan will take beyond the tasks that are needed now. */
static double scan_ahead_s(const struct curve_state *curve, double needed_s) {
    const struct search_plan *plan = &curve->plan;
    double speculative_s = 0;
    for (size_t i = plan->tasks.count; i-- > 0 && !plan->tasks.at[i].needed;)
        speculative_s += cost_predict(&curve->cost, plan, &plan->tasks.at[i]);
    double ratio = tally_mean(&curve->workload->scan_ratio, USUAL_SCAN_RATIO);
    double usual_s = ratio * curve->cost.smallest.seconds - curve->cost.spent_s - needed_s;
    return speculative_s > 0 ? fmax(speculative_s, usual_s) : 0;
}

static void update_totals(struct curve_state *curve, double work_s) {
    bool unknown = !curve->ended && !cost_is_known(&curve->cost);
    size_t points_left = curve->ended ? 0 : curve->plan.points_left;
    curve->workload->work_s += work_s - curve->work_s;
    curve->workload->unknown_curves += (size_t)unknown - curve->unknown;
    curve->set->points_left += points_left - curve->points_left;
    curve->work_s = work_s;
    curve->unknown = unknown;
    curve->points_left = points_left;
    assert(curve->workload->unknown_curves <= curve->workload->curves);
}

static void enqueue(struct curve_state *curve) {
    size_t reserved = curve->placement.reservations.count;
    bool unattended = curve->priority == PRIORITY_NEEDED && !reserved;
    double score =
        curve->path_s + curve->work_s / fmax((double)curve->placement.pool->ranks.count, 1);
    if (curve->settings.search.turn) /* in the order of the curves, so that a row's are adjacent */
        score = 0;
    else if (curve->priority ==
             PRIORITY_DEFERRED) /* coarse before fine, then the least time spent */
        score = !curve->next->fine + 1 / (2 + curve->cost.spent_s);
    else if (curve->unknown) /* new curves go first, and further workers spread evenly over them */
        score = unattended ? INFINITY : -(double)reserved;
    heap_put(unattended ? &curve->queue->unattended : &curve->queue->offers[curve->priority],
             &curve->entry, score);
    workers_notify(curve->set->workers, &curve->placement, curve->settings.worker);
}

void curve_state_offer(struct curve_state *curve) {
    if (curve->ended)
        return;
    bool was_deferred = curve->priority == PRIORITY_DEFERRED;
    double needed_s = pick_next_task(curve), ahead_s = scan_ahead_s(curve, needed_s);
    curve->path_s += ahead_s;
    update_totals(curve, (needed_s + ahead_s) * (double)curve->settings.gang);
    if (curve->priority == PRIORITY_DEFERRED && !was_deferred)
        curve_trace(curve,
                    "the deadline defers batch %" PRId64
                    " (about %.4g s), which %s: the curve has used %.4g s of its %.4g s",
                    search_plan_key(&curve->plan, curve->next).batch, curve->next_s,
                    curve->next->fine ? "only refines the curve" : "exceeds the curve's share",
                    curve->cost.spent_s, fair_share_s(curve));
    if (curve->priority == PRIORITY_NONE)
        heap_remove(&curve->entry);
    else
        enqueue(curve);
}

void curve_state_replan(struct curve_state *curve) {
    const struct schedule_hooks *hooks = curve->set->hooks;
    struct search_plan *plan = &curve->plan;
    search_plan(&curve->settings.search, &curve->points, plan);
    for (size_t i = plan->first_new_reason; i < plan->reasons.count; i++)
        curve_trace(curve, "%s", plan->reasons.at[i]);
    for (size_t i = 0; i < curve->points.count; i++) {
        struct point *point = curve->points.at[i];
        int64_t role = plan->counted.at[i] ? search_role_of(point) : ROLE_SURPLUS;
        if (point->role != ROLE_CONFIRM && point->role != role) {
            point->role = role;
            curve_trace(curve, "batch %" PRId64 " %s", point->batch,
                        role != ROLE_SURPLUS ? "now counts: the search has reached it"
                                             : "is surplus: the search has not reached it");
            hooks->role_changed(hooks->context, point);
        }
    }
}

void curve_state_end(struct curve_state *curve) {
    const char *stop_reason = curve->plan.stop_reason;
    assert(!curve->ended && !curve->placement.reservations.count);
    curve->ended = true;
    curve->priority = PRIORITY_NONE;
    heap_remove(&curve->entry);
    update_totals(curve, 0);
    curve->set->open--;
    if (!stop_reason) {
        curve_trace(curve,
                    "the curve ends unfinished: it lacks its ranks (gang of %zu, pool of %zu)",
                    curve->settings.gang, curve->placement.pool->ranks.count);
    } else if (curve->cost.smallest.seconds > 0) {
        tally_add(&curve->workload->curve_s, curve->cost.spent_s * (double)curve->settings.gang);
        tally_add(&curve->workload->scan_ratio, curve->cost.spent_s / curve->cost.smallest.seconds);
    }
    search_plan_free(&curve->plan);
    curve->set->hooks->ended(curve->set->hooks->context, curve->settings.owner, stop_reason);
}

static void free_queues(struct queues *queues) {
    for (size_t i = 0; i < queues->count; i++) {
        free(queues->at[i]->unattended.at);
        for (size_t priority = 0; priority < PRIORITY_NONE; priority++)
            free(queues->at[i]->offers[priority].at);
        free(queues->at[i]);
    }
    free(queues->at);
}

void curve_set_free(struct curve_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        search_plan_free(&set->at[i]->plan);
        placement_free(&set->at[i]->placement);
        free(set->at[i]->points.at);
        free(set->at[i]->isolated.at);
        free(set->at[i]);
    }
    for (size_t i = 0; i < set->workloads.count; i++)
        free_queues(&set->workloads.at[i].queues);
    for (size_t i = 0; i < set->pinned.count; i++)
        free_queues(&set->pinned.at[i]);
    free(set->at);
    free(set->workloads.at);
    free(set->pinned.at);
}
