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

static bool ends_in_time(const struct chooser *chooser, const struct track *track,
                         const struct job *job) {
    double load_s = chooser->worker->holds == track && !job->fresh ? 0 : track->cost.load_s;
    double left_s = chooser->schedule->deadline - chooser->schedule->now;
    return isinf(left_s) || load_s + cost_at_least(&track->cost, &track->plan, job) < left_s;
}

/* A job that would wait for the workers that are on the curve for longer than loading takes. */
static const struct job *job_for_helper(const struct chooser *chooser, const struct track *track) {
    double busy_s = 0, longest_s = 0;
    for (size_t i = 0; i < track->bookings.count; i++) {
        const struct booking *booking = track->bookings.at[i];
        double left_s = booking->started_at + booking->expected_s - chooser->schedule->now;
        left_s = booking->started ? fmax(left_s, -left_s / 2) : 0;
        busy_s += left_s;
        longest_s = fmax(longest_s, left_s);
    }
    double load_s = track_load_s(chooser->schedule, track);
    if (track->tier == TIER_GUESS)
        return track_guess_after(track, load_s - longest_s);
    double others_s = cost_is_known(&track->cost)
                          ? track->open_s - track->next_s
                          : (double)track->points_left * tally_mean(&chooser->pool->point_s, 0);
    return load_s <= (busy_s + others_s) / (double)track->bookings.count ? track->next : NULL;
}

/* NULL if the track has none that is worth this worker's while. */
static const struct job *job_for(const struct chooser *chooser, const struct track *track) {
    bool helps = track->bookings.count && chooser->worker->holds != track;
    const struct job *job = helps ? job_for_helper(chooser, track) : track->next;
    return job && ends_in_time(chooser, track, job) ? job : NULL;
}

/* The best track of a heap. One that is not worth starting leaves it until its next result. */
static struct track *best_of(const struct chooser *chooser, struct heap *heap) {
    while (heap->count) {
        struct track *track = (struct track *)heap_first(heap);
        if (job_for(chooser, track))
            return track;
        heap_remove(&track->entry);
    }
    return NULL;
}

static bool is_urgent(const struct chooser *chooser, const struct track *track) {
    const struct pool *pool = chooser->pool;
    double left_s = pool_time_left(pool);
    return track && pool->alive > track->settings.gang && track->settings.worker == ANY_WORKER &&
           cost_is_known(&track->cost) &&
           track->path_s + track_load_s(chooser->schedule, track) > URGENT_PART * left_s;
}

static struct track *longer(struct track *a, struct track *b) {
    return !a || (b && b->entry.score > a->entry.score) ? b : a;
}

/* Curves that no worker is on come first, unless another is urgent: then even running ahead on it
 * shortens the sweep more. */
static struct track *best_needed(const struct chooser *chooser, struct lane *lane) {
    struct track *unattended = best_of(chooser, &lane->unattended);
    struct track *attended = best_of(chooser, &lane->offers[TIER_NEEDED]);
    struct track *best =
        !unattended || is_urgent(chooser, attended) ? longer(unattended, attended) : unattended;
    struct track *ahead = best ? best_of(chooser, &lane->offers[TIER_GUESS]) : NULL;
    return is_urgent(chooser, ahead) && ahead->bookings.count <= URGENT_GUESSES
               ? longer(best, ahead)
               : best;
}

static bool should_leave(const struct chooser *chooser, const struct track *own) {
    struct lane *lane = own->lane;
    double load_s = track_load_s(chooser->schedule, own);
    if (own->tier == TIER_DEFERRED) {
        const struct track *other = best_of(chooser, &lane->offers[TIER_DEFERRED]);
        if (!other || other->next->fine != own->next->fine)
            return other && own->next->fine;
        return !own->next->fine && own->cost.spent_s > 2 * other->cost.spent_s + 4 * load_s;
    }
    if (own->tier != TIER_NEEDED || own->settings.gang > 1 || own->settings.worker != ANY_WORKER ||
        chooser->pool->alive == 1 || is_urgent(chooser, own))
        return false;
    const struct track *other = best_needed(chooser, lane);
    if (!other || other == own)
        return false;
    if (!cost_is_known(&other->cost))
        return load_s < CHEAP_LOAD_PART * own->work_s;
    return is_urgent(chooser, other) && other->path_s > own->path_s + 2 * load_s;
}

static bool can_serve(const struct chooser *chooser, const struct track *track) {
    return track && gang_gather(chooser->schedule, track, chooser->number, false, chooser->members);
}

/* Of the lanes with work, the one that has had the least device time, so that neither gangs nor
 * single points starve; at first the largest gang, while no worker has to be waited for. */
static struct track *from_lanes(const struct chooser *chooser, const struct lanes *lanes,
                                enum tier tier) {
    struct track *chosen = NULL;
    for (size_t i = 0; i < lanes->count; i++) {
        struct lane *lane = lanes->at[i];
        if (chosen && (lane->used_s != chosen->lane->used_s ? lane->used_s > chosen->lane->used_s
                                                            : lane->gang < chosen->lane->gang))
            continue;
        struct track *track = tier == TIER_NEEDED ? best_needed(chooser, lane)
                                                  : best_of(chooser, &lane->offers[tier]);
        if (can_serve(chooser, track))
            chosen = track;
    }
    return can_serve(chooser, chosen) ? chosen : NULL;
}

static struct track *own_track(const struct chooser *chooser, enum tier tier) {
    struct track *own = chooser->worker->holds;
    bool may_lead = own && own->tier == tier &&
                    (own->settings.worker == ANY_WORKER || own->settings.worker == chooser->number);
    return may_lead && job_for(chooser, own) ? own : NULL;
}

static struct track *choose_track(const struct chooser *chooser) {
    const struct worker *worker = chooser->worker;
    for (enum tier tier = TIER_NEEDED; tier < TIER_NONE; tier++) {
        struct track *own = own_track(chooser, tier), *track;
        if (own && !should_leave(chooser, own) && can_serve(chooser, own))
            return own;
        if ((track = from_lanes(chooser, &worker->lanes, tier)) ||
            (!worker->kept_out && (track = from_lanes(chooser, &chooser->pool->lanes, tier))))
            return track;
    }
    return NULL;
}

struct booking *choose_booking(struct schedule *schedule, int number) {
    struct worker *worker = &schedule->workers.at[number];
    struct ranks members = {0};
    struct chooser chooser = {schedule, number, worker, &schedule->pools.at[worker->device_class],
                              &members};
    struct track *track = choose_track(&chooser);
    if (!track) {
        free(members.at);
        return NULL;
    }
    struct booking *booking = booking_new(track, job_for(&chooser, track));
    booking->assignment.members = members;
    return booking;
}
