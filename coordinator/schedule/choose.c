/* What a free worker does next. It stays with the model that it has loaded, unless another curve
 * is long enough to decide when the sweep ends. It helps with another worker's curve only if there
 * will still be work there once it has loaded the model too. */
#include <math.h>

#include "coordinator/schedule/state.h"

/* A curve is urgent when its path is this part of the time that all the rest will take. */
static const double URGENT_PART = 0.5;

/* A model is unloaded to learn what other curves cost if reloading is this part of its work. */
static const double CHEAP_LOAD_PART = 0.05;

/* Further guesses are too often wasted to come before needed work. */
enum {
    URGENT_GUESSES = 3
};

struct chooser {
    struct schedule *schedule;
    int number;
    struct worker *worker;
    struct pool *pool;
    struct ranks *members;
};

static bool ends_in_time(const struct chooser *chooser, const struct curve_state *curve,
                         const struct search_task *task) {
    double load_s = chooser->worker->holds == curve && !task->fresh ? 0 : curve->cost.load_s;
    double left_s = chooser->schedule->deadline - chooser->schedule->now;
    return isinf(left_s) || load_s + cost_at_least(&curve->cost, &curve->plan, task) < left_s;
}

/* A job that would wait for the workers that are on the curve for longer than loading takes. */
static const struct search_task *task_for_helper(const struct chooser *chooser,
                                                 const struct curve_state *curve) {
    double busy_s = 0, longest_s = 0;
    for (size_t i = 0; i < curve->reservations.count; i++) {
        const struct reservation *reservation = curve->reservations.at[i];
        double left_s = reservation->started_at + reservation->expected_s - chooser->schedule->now;
        left_s = reservation->started ? fmax(left_s, -left_s / 2) : 0;
        busy_s += left_s;
        longest_s = fmax(longest_s, left_s);
    }
    double load_s = curve_state_load_s(chooser->schedule, curve);
    if (curve->priority == PRIORITY_SPECULATIVE)
        return curve_state_guess_after(curve, load_s - longest_s);
    double others_s = cost_is_known(&curve->cost)
                          ? curve->open_s - curve->next_s
                          : (double)curve->points_left * tally_mean(&chooser->pool->point_s, 0);
    return load_s <= (busy_s + others_s) / (double)curve->reservations.count ? curve->next : NULL;
}

/* NULL if the track has none that is worth this worker's while. */
static const struct search_task *task_for(const struct chooser *chooser,
                                          const struct curve_state *curve) {
    bool helps = curve->reservations.count && chooser->worker->holds != curve;
    const struct search_task *task = helps ? task_for_helper(chooser, curve) : curve->next;
    return task && ends_in_time(chooser, curve, task) ? task : NULL;
}

/* The best track of a heap. One that is not worth starting leaves it until its next result. */
static struct curve_state *best_of(const struct chooser *chooser, struct heap *heap) {
    while (heap->count) {
        struct curve_state *curve = (struct curve_state *)heap_first(heap);
        if (task_for(chooser, curve))
            return curve;
        heap_remove(&curve->entry);
    }
    return NULL;
}

static bool is_urgent(const struct chooser *chooser, const struct curve_state *curve) {
    const struct pool *pool = chooser->pool;
    double left_s = pool_time_left(pool);
    return curve && pool->alive > curve->settings.gang && curve->settings.worker == ANY_WORKER &&
           cost_is_known(&curve->cost) &&
           curve->path_s + curve_state_load_s(chooser->schedule, curve) > URGENT_PART * left_s;
}

static struct curve_state *longer(struct curve_state *a, struct curve_state *b) {
    return !a || (b && b->entry.score > a->entry.score) ? b : a;
}

/* Curves that no worker is on come first, unless another is urgent: then even running ahead on it
 * shortens the sweep more. */
static struct curve_state *best_needed(const struct chooser *chooser, struct lane *lane) {
    struct curve_state *unattended = best_of(chooser, &lane->unattended);
    struct curve_state *attended = best_of(chooser, &lane->offers[PRIORITY_NEEDED]);
    struct curve_state *best =
        !unattended || is_urgent(chooser, attended) ? longer(unattended, attended) : unattended;
    struct curve_state *ahead = best ? best_of(chooser, &lane->offers[PRIORITY_SPECULATIVE]) : NULL;
    return is_urgent(chooser, ahead) && ahead->reservations.count <= URGENT_GUESSES
               ? longer(best, ahead)
               : best;
}

static bool should_leave(const struct chooser *chooser, const struct curve_state *own) {
    struct lane *lane = own->lane;
    double load_s = curve_state_load_s(chooser->schedule, own);
    if (own->priority == PRIORITY_DEFERRED) {
        const struct curve_state *other = best_of(chooser, &lane->offers[PRIORITY_DEFERRED]);
        if (!other || other->next->fine != own->next->fine)
            return other && own->next->fine;
        return !own->next->fine && own->cost.spent_s > 2 * other->cost.spent_s + 4 * load_s;
    }
    if (own->priority != PRIORITY_NEEDED || own->settings.gang > 1 ||
        own->settings.worker != ANY_WORKER || chooser->pool->alive == 1 || is_urgent(chooser, own))
        return false;
    const struct curve_state *other = best_needed(chooser, lane);
    if (!other || other == own)
        return false;
    if (!cost_is_known(&other->cost))
        return load_s < CHEAP_LOAD_PART * own->work_s;
    return is_urgent(chooser, other) && other->path_s > own->path_s + 2 * load_s;
}

static bool can_serve(const struct chooser *chooser, const struct curve_state *curve) {
    return curve && gang_gather(chooser->schedule, curve, chooser->number, false, chooser->members);
}

/* Of the lanes with work, the one that has had the least device time, so that neither gangs nor
 * single points starve; at first the largest gang, while no worker has to be waited for. */
static struct curve_state *from_lanes(const struct chooser *chooser, const struct lanes *lanes,
                                      enum priority priority) {
    struct curve_state *chosen = NULL;
    for (size_t i = 0; i < lanes->count; i++) {
        struct lane *lane = lanes->at[i];
        if (chosen && (lane->used_s != chosen->lane->used_s ? lane->used_s > chosen->lane->used_s
                                                            : lane->gang < chosen->lane->gang))
            continue;
        struct curve_state *curve = priority == PRIORITY_NEEDED
                                        ? best_needed(chooser, lane)
                                        : best_of(chooser, &lane->offers[priority]);
        if (can_serve(chooser, curve))
            chosen = curve;
    }
    return can_serve(chooser, chosen) ? chosen : NULL;
}

static struct curve_state *own_curve(const struct chooser *chooser, enum priority priority) {
    struct curve_state *own = chooser->worker->holds;
    bool may_lead = own && own->priority == priority &&
                    (own->settings.worker == ANY_WORKER || own->settings.worker == chooser->number);
    return may_lead && task_for(chooser, own) ? own : NULL;
}

static struct curve_state *choose_curve(const struct chooser *chooser) {
    const struct worker *worker = chooser->worker;
    for (enum priority priority = PRIORITY_NEEDED; priority < PRIORITY_NONE; priority++) {
        struct curve_state *own = own_curve(chooser, priority), *curve;
        if (own && !should_leave(chooser, own) && can_serve(chooser, own))
            return own;
        if ((curve = from_lanes(chooser, &worker->lanes, priority)) ||
            (!worker->kept_out && (curve = from_lanes(chooser, &chooser->pool->lanes, priority))))
            return curve;
    }
    return NULL;
}

struct reservation *choose_reservation(struct schedule *schedule, int number) {
    struct worker *worker = &schedule->workers.at[number];
    struct ranks members = {0};
    struct chooser chooser = {schedule, number, worker, &schedule->pools.at[worker->device_class],
                              &members};
    struct curve_state *curve = choose_curve(&chooser);
    if (!curve) {
        free(members.at);
        return NULL;
    }
    struct reservation *reservation = reservation_new(curve, task_for(&chooser, curve));
    reservation->scheduled.members = members;
    return reservation;
}
