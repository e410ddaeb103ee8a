#include "coordinator/schedule/choose.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

/* A curve is urgent when its critical path is over this part of its class's time left. */
static const double URGENT_PART = 0.5;

/* A worker leaves its curve for an unknown one only if reloading is under this part of its work. */
static const double CHEAP_LOAD_PART = 0.05;

/* Speculating on an urgent curve comes before needed work, up to this many reservations. */
static const size_t MAX_URGENT_TASKS = 3;

/* In the order in which workers are taken for a gang. */
enum availability {
    WORKER_FREE,
    WORKER_BUSY,
    WORKER_RESERVED
};

static enum availability availability_of(const struct worker *worker) {
    if (worker->waiting.count || (worker->running && worker->running->scheduled.members.count > 1))
        return WORKER_RESERVED;
    return worker->running ? WORKER_BUSY : WORKER_FREE;
}

/* Reuses a gang if all its members are free and still have the model loaded. */
static bool reuse_gang(const struct curve_state *curve, const struct ranks *gang,
                       struct ranks *members) {
    for (size_t i = 0; i < gang->count; i++) {
        const struct worker *member = &curve->set->workers->at[gang->at[i]];
        if (member->loaded != &curve->placement || availability_of(member) != WORKER_FREE)
            return false;
    }
    for (size_t i = 0; i < gang->count; i++)
        vec_push(members, gang->at[i]);
    return members->count > 0;
}

static void take_workers(const struct curve_state *curve, const struct ranks *host,
                         enum availability level, struct ranks *members) {
    for (size_t i = 0; i < host->count && members->count < curve->settings.gang; i++) {
        int rank = host->at[i];
        if (rank != members->at[0] && availability_of(&curve->set->workers->at[rank]) == level)
            vec_push(members, rank);
    }
}

bool choose_gang(const struct curve_state *curve, const struct worker *worker, bool insist,
                 struct ranks *members) {
    size_t gang = curve->settings.gang;
    members->count = 0;
    if (gang > 1 && !insist && reuse_gang(curve, &worker->loaded_with, members))
        return true;
    vec_push(members, worker->rank);
    if (gang == 1)
        return true;

    const struct pool *pool = curve->placement.pool;
    bool fits_here = pool->hosts.at[worker->host].count >= gang;
    if (!fits_here && pool->max_per_host >= gang && !insist && curve->settings.worker == ANY_RANK)
        return false;
    /* Host by host, starting with the leader's, so that the gang spans as few as it can. */
    enum availability last = insist ? WORKER_RESERVED : WORKER_BUSY;
    for (size_t i = 0; i < (fits_here ? 1 : pool->hosts.count); i++)
        for (enum availability level = WORKER_FREE; level <= last; level++)
            take_workers(curve, &pool->hosts.at[(worker->host + i) % pool->hosts.count], level,
                         members);
    return members->count == gang;
}

struct chooser {
    const struct worker *worker;
    struct curve_state *own; /* the curve whose model the worker has loaded, or NULL */
    double now;
    struct map *traced;
    struct ranks members;
    const char *why_left; /* why the worker passed over its own curve, or NULL */
};

/* Traces once for each task and reason, since every dispatch may decline the task again. */
static void trace_declined(struct chooser *chooser, const struct curve_state *curve,
                           const struct search_task *task, const char *why, double needs_s,
                           double has_s) {
    if (!curve->set->hooks->trace)
        return;
    struct task_key key = search_plan_key(&curve->plan, task);
    char *id = text_format("%zu %" PRId64 " %" PRId64 " %s", curve->entry.order, key.stage,
                           key.batch, why);
    if (!map_get(chooser->traced, id))
        curve_trace(curve, "rank %d declines batch %" PRId64 ": %s (needs %.4g s, has %.4g s)",
                    chooser->worker->rank, key.batch, why, needs_s, has_s);
    map_put(chooser->traced, id, chooser->traced);
    free(id);
}

static bool ends_in_time(struct chooser *chooser, const struct curve_state *curve,
                         const struct search_task *task) {
    double left_s = curve->set->deadline - chooser->now;
    if (isinf(left_s))
        return true;
    double load_s = chooser->own == curve && !task->fresh ? 0 : curve->cost.load_s;
    double needs_s = load_s + cost_at_least(&curve->cost, &curve->plan, task);
    if (needs_s < left_s)
        return true;
    trace_declined(chooser, curve, task, "it would end after the deadline", needs_s, left_s);
    return false;
}

/* A task that the curve's present workers would not reach before another could load the model. */
static const struct search_task *task_for_helper(struct chooser *chooser,
                                                 const struct curve_state *curve) {
    const struct reservations *reservations = &curve->placement.reservations;
    double busy_s = 0, longest_s = 0, load_s = curve_state_load_s(curve);
    for (size_t i = 0; i < reservations->count; i++) {
        /* An overdue task is expected to go on for half the time by which it is late. */
        double left_s = reservations->at[i]->expected_end - chooser->now;
        left_s = reservations->at[i]->started ? fmax(left_s, -left_s / 2) : 0;
        busy_s += left_s;
        longest_s = fmax(longest_s, left_s);
    }
    double others_s = cost_is_known(&curve->cost)
                          ? curve->unreserved_s - curve->next_s
                          : (double)curve->points_left * tally_mean(&curve->workload->point_s, 0);
    bool speculative = curve->priority == PRIORITY_SPECULATIVE;
    double wait_s = speculative ? longest_s : (busy_s + others_s) / (double)reservations->count;
    if (!speculative && load_s <= wait_s)
        return curve->next;
    const struct search_task *task =
        speculative ? curve_state_task_after(curve, load_s - wait_s) : NULL;
    if (!task)
        trace_declined(chooser, curve, curve->next, "loading takes longer than the task would wait",
                       load_s, wait_s);
    return task;
}

/* NULL if the worker declines the curve's tasks. */
static const struct search_task *task_for(struct chooser *chooser,
                                          const struct curve_state *curve) {
    bool helps = curve->placement.reservations.count && chooser->own != curve;
    const struct search_task *task = helps ? task_for_helper(chooser, curve) : curve->next;
    return task && ends_in_time(chooser, curve, task) ? task : NULL;
}

/* A declined curve leaves the heap until its next offer, so that other workers skip it. */
static struct curve_state *best_of(struct chooser *chooser, struct heap *heap) {
    while (heap->count) {
        struct curve_state *curve = (struct curve_state *)heap_first(heap);
        if (task_for(chooser, curve))
            return curve;
        heap_remove(&curve->entry);
    }
    return NULL;
}

static bool is_urgent(const struct curve_state *curve) {
    return curve && curve->placement.pool->ranks.count > curve->settings.gang &&
           curve->settings.worker == ANY_RANK && cost_is_known(&curve->cost) &&
           curve->path_s + curve_state_load_s(curve) >
               URGENT_PART * workload_left_s(curve->workload);
}

static struct curve_state *longer(struct curve_state *a, struct curve_state *b) {
    return !a || (b && b->entry.score > a->entry.score) ? b : a;
}

static struct curve_state *best_needed(struct chooser *chooser, struct queue *queue) {
    struct curve_state *unattended = best_of(chooser, &queue->unattended);
    struct curve_state *attended = best_of(chooser, &queue->offers[PRIORITY_NEEDED]);
    struct curve_state *best =
        !unattended || is_urgent(attended) ? longer(unattended, attended) : unattended;
    /* Under a deadline, a task that may be wasted must not take the time of one that is needed. */
    struct curve_state *ahead = best && isinf(best->set->deadline)
                                    ? best_of(chooser, &queue->offers[PRIORITY_SPECULATIVE])
                                    : NULL;
    bool speculates = is_urgent(ahead) && ahead->placement.reservations.count <= MAX_URGENT_TASKS;
    return speculates ? longer(best, ahead) : best;
}

/* NULL if the worker should stay with its own curve. */
static const char *why_leave(struct chooser *chooser, const struct curve_state *own) {
    double load_s = curve_state_load_s(own);
    if (own->priority == PRIORITY_DEFERRED) {
        const struct curve_state *other = best_of(chooser, &own->queue->offers[PRIORITY_DEFERRED]);
        if (!other || other->next->fine || own->next->fine)
            return other && !other->next->fine ? "another curve lacks coarse points" : NULL;
        bool is_ahead = own->cost.spent_s > 2 * other->cost.spent_s + 4 * load_s;
        return is_ahead ? "another curve has had under half as much time" : NULL;
    }
    if (own->priority != PRIORITY_NEEDED || own->settings.gang > 1 ||
        own->settings.worker != ANY_RANK || own->placement.pool->ranks.count == 1 || is_urgent(own))
        return NULL;
    const struct curve_state *other = best_needed(chooser, own->queue);
    if (!other || other == own)
        return NULL;
    if (other->unknown && load_s < CHEAP_LOAD_PART * own->work_s)
        return "another curve's cost is unknown, and reloading is cheap";
    bool much_longer = is_urgent(other) && other->path_s > own->path_s + 2 * load_s;
    return much_longer ? "another curve is urgent" : NULL;
}

static bool can_serve(struct chooser *chooser, const struct curve_state *curve) {
    return curve && choose_gang(curve, chooser->worker, false, &chooser->members);
}

/* Takes the queue that has had the least device time, so that no gang size starves. A tie, as at
 * the start, goes to the largest gang, while all its members are still free. */
static struct curve_state *from_queues(struct chooser *chooser, const struct queues *queues,
                                       enum priority priority) {
    struct curve_state *chosen = NULL;
    for (size_t i = 0; i < queues->count; i++) {
        struct queue *queue = queues->at[i], *best = chosen ? chosen->queue : NULL;
        if (best && (queue->used_s != best->used_s ? queue->used_s > best->used_s
                                                   : queue->gang < best->gang))
            continue;
        struct curve_state *curve = priority == PRIORITY_NEEDED
                                        ? best_needed(chooser, queue)
                                        : best_of(chooser, &queue->offers[priority]);
        if (can_serve(chooser, curve))
            chosen = curve;
    }
    return can_serve(chooser, chosen) ? chosen : NULL;
}

static struct curve_state *choose_curve(struct chooser *chooser, const struct curve_set *curves) {
    const struct worker *worker = chooser->worker;
    const struct queues *shared = &curves->workloads.at[worker->device_class].queues;
    struct curve_state *own = chooser->own, *curve;
    bool has_pinned = (size_t)worker->rank < curves->pinned.count;
    bool may_lead =
        own && (own->settings.worker == ANY_RANK || own->settings.worker == worker->rank);
    for (enum priority priority = PRIORITY_NEEDED; priority < PRIORITY_NONE; priority++) {
        if (may_lead && own->priority == priority && task_for(chooser, own) &&
            !(chooser->why_left = why_leave(chooser, own)) && can_serve(chooser, own))
            return own;
        if ((has_pinned &&
             (curve = from_queues(chooser, &curves->pinned.at[worker->rank], priority))) ||
            (!worker->kept_out && (curve = from_queues(chooser, shared, priority))))
            return curve;
    }
    return NULL;
}

static const char *why_chosen(const struct chooser *chooser, const struct curve_state *curve) {
    if (curve == chooser->own)
        return "it has the model loaded";
    if (curve->settings.worker != ANY_RANK)
        return "the curve is pinned to it";
    if (is_urgent(curve))
        return "the curve is urgent";
    if (curve->placement.reservations.count)
        return "it can load the model before the curve's other ranks reach this task";
    if (curve->priority == PRIORITY_DEFERRED)
        return "this deferred curve has had the least time";
    return curve->unknown ? "the curve's cost is unknown"
                          : "this is the longest curve without a rank";
}

struct reservation *choose_task(const struct curve_set *curves, const struct worker *worker,
                                double now, struct map *traced) {
    static const char *const priority_names[] = {"needed", "deferred", "speculative"};
    struct chooser chooser = {worker, curve_state_of(worker->loaded), now, .traced = traced};
    struct curve_state *own = chooser.own, *curve = choose_curve(&chooser, curves);
    if (!curve) {
        free(chooser.members.at);
        return NULL;
    }
    const struct search_task *task = task_for(&chooser, curve);
    assert(task);
    if (own && chooser.why_left && curve != own)
        curve_trace(own, "rank %d leaves this curve: %s (load %.4g s, work %.4g s, spent %.4g s)",
                    worker->rank, chooser.why_left, curve_state_load_s(own), own->work_s,
                    own->cost.spent_s);
    char costs[160] = "";
    if (curves->hooks->trace && !curve->unknown)
        snprintf(costs, sizeof costs,
                 " (load %.4g s, work %.4g s, critical path %.4g s; the class needs %.4g s more)",
                 curve_state_load_s(curve), curve->work_s, curve->path_s,
                 workload_left_s(curve->workload));
    const char *order =
        task == curve->next ? "" : " (the curve's other ranks reach smaller sizes first)";
    if (curve->large_first && task->needed && task > curve->plan.tasks.at)
        order = ", largest first";
    curve_trace(curve, "rank %d gets %s batch %" PRId64 "%s: %s%s", worker->rank,
                priority_names[curve->priority], search_plan_key(&curve->plan, task).batch, order,
                why_chosen(&chooser, curve), costs);
    return curve_state_reserve(curve, task, chooser.members);
}
