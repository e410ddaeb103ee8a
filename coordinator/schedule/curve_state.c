/* A curve in the schedule: what its search wants, what that will cost, and where it is offered. */
#include <math.h>

#include "coordinator/schedule/state.h"

/* Until a curve has ended, a climb is taken to cost this many times its first point. */
static const double USUAL_CLIMB_RATIO = 64;

/* The part of the time before a deadline that is shared out equally among the curves. */
static const double FAIR_PART = 0.7;

static struct job_key key_of(const struct track *track, const struct job *job) {
    return (struct job_key){job->stage, track->plan.steps.at[job->first_step].batch};
}

static bool is_for(const struct booking *booking, struct job_key key) {
    return booking->assignment.steps[0].batch == key.batch &&
           booking->assignment.job.stage == key.stage;
}

static bool is_booked(const struct track *track, const struct job *job) {
    struct job_key key = key_of(track, job);
    for (size_t i = 0; i < track->bookings.count; i++)
        if (is_for(track->bookings.at[i], key))
            return true;
    return false;
}

bool track_is_isolated(const struct track *track, const struct job *job) {
    struct job_key key = key_of(track, job);
    for (size_t i = 0; i < track->isolated.count; i++)
        if (track->isolated.at[i].stage == key.stage && track->isolated.at[i].batch == key.batch)
            return true;
    return false;
}

bool track_has_workers(const struct schedule *schedule, const struct track *track) {
    int leader = track->settings.worker;
    size_t alive = pool_of(schedule, track)->alive;
    if (leader == ANY_WORKER)
        return alive >= track->settings.gang;
    const struct worker *worker = &schedule->workers.at[leader];
    return !worker->removed && alive + worker->kept_out >= track->settings.gang;
}

double track_load_s(const struct schedule *schedule, const struct track *track) {
    return track->cost.load_s > 0 ? track->cost.load_s
                                  : tally_mean(&pool_of(schedule, track)->load_s, 0);
}

const struct job *track_guess_after(const struct track *track, double seconds) {
    for (const struct job *job = track->next; job < track->plan.jobs.at + track->plan.jobs.count;
         job++) {
        if (is_booked(track, job) || track_is_isolated(track, job))
            continue;
        if (seconds <= 0)
            return job;
        seconds -= cost_predict(&track->cost, &track->plan, job);
    }
    return NULL;
}

static void tally_add(struct tally *tally, double value) {
    tally->sum += value;
    tally->count++;
}

void track_learn(struct schedule *schedule, struct track *track, struct point *point) {
    struct pool *pool = pool_of(schedule, track);
    track->lane->used_s += cost_of_point(point) * (double)track->settings.gang;
    if (point->flags & FLAG_SUPERSEDED)
        return;
    vec_push(&track->points, point);
    cost_learn(&track->cost, point);
    track->has_failed |= !point_ran(point);
    tally_add(&pool->point_s, cost_of_point(point));
    if (point->load_ms > 0)
        tally_add(&pool->load_s, point->load_ms / 1000);
}

/* Large sizes go first so that no long point is left for last. But a smaller one must first show
 * which curves are long, if there are more than can start at once; and after a failure, going down
 * would only meet more failures. */
static bool goes_large_first(const struct schedule *schedule, const struct track *track) {
    const struct pool *pool = pool_of(schedule, track);
    bool scouts = !cost_is_known(&track->cost) && pool->tracks > pool->alive;
    return track->settings.large_first && track->settings.worker == ANY_WORKER &&
           pool->alive >= 2 * track->settings.gang && !track->has_failed && !scouts &&
           isinf(schedule->deadline);
}

static enum tier tier_of(const struct schedule *schedule, const struct track *track,
                         const struct job *job, double seconds) {
    if (!job->needed)
        return track->settings.gang > 1 || track_is_isolated(track, job) ? TIER_NONE : TIER_GUESS;
    const struct pool *pool = pool_of(schedule, track);
    double share_s = FAIR_PART * schedule->allowed_s * (double)pool->alive /
                     (double)(pool->tracks * track->settings.gang);
    bool had_its_share = track->points.count && track->cost.spent_s + seconds > share_s;
    return isfinite(schedule->deadline) && (job->fine || had_its_share) ? TIER_DEFERRED
                                                                        : TIER_NEEDED;
}

/* Finds the next job, and returns the time of all the needed ones, booked or not. */
static double survey_jobs(const struct schedule *schedule, struct track *track) {
    bool large_first = goes_large_first(schedule, track);
    double needed_s = 0;
    track->tier = TIER_NONE;
    track->open_s = track->path_s = 0;
    for (size_t i = 0; i < track->plan.jobs.count; i++) {
        const struct job *job = &track->plan.jobs.at[i];
        double seconds = cost_predict(&track->cost, &track->plan, job);
        needed_s += job->needed ? seconds : 0;
        if (is_booked(track, job))
            continue;
        if (job->needed) {
            track->open_s += seconds;
            track->path_s = fmax(track->path_s, seconds);
        }
        enum tier tier = tier_of(schedule, track, job, seconds);
        if (tier < track->tier || (tier == track->tier && job->needed && large_first)) {
            track->tier = tier;
            track->next = job;
            track->next_s = seconds;
        }
    }
    return needed_s;
}

/* What a climb will cost beyond the jobs that are needed now. */
static double climb_ahead_s(const struct schedule *schedule, const struct track *track,
                            double needed_s) {
    const struct search_plan *plan = &track->plan;
    double guessed_s = 0;
    for (size_t i = plan->jobs.count; i-- > 0 && !plan->jobs.at[i].needed;)
        guessed_s += cost_predict(&track->cost, plan, &plan->jobs.at[i]);
    double ratio = tally_mean(&pool_of(schedule, track)->climb_ratio, USUAL_CLIMB_RATIO);
    double usual_s = ratio * track->cost.smallest.seconds - track->cost.spent_s - needed_s;
    return guessed_s > 0 ? fmax(guessed_s, usual_s) : 0;
}

static void account(struct schedule *schedule, struct track *track, double work_s) {
    struct pool *pool = pool_of(schedule, track);
    bool unknown = !track->ended && !cost_is_known(&track->cost);
    size_t points_left = track->ended ? 0 : track->plan.points_left;
    pool->work_s += work_s - track->work_s;
    pool->unknown_tracks += (size_t)unknown - track->counted_unknown;
    schedule->points_left += points_left - track->points_left;
    track->work_s = work_s;
    track->counted_unknown = unknown;
    track->points_left = points_left;
}

static void announce(struct schedule *schedule, struct track *track) {
    struct pool *pool = pool_of(schedule, track);
    struct lane *lane = track->lane;
    bool unattended = track->tier == TIER_NEEDED && !track->bookings.count;
    double score = track->path_s + track->work_s / fmax((double)pool->alive, 1);
    if (track->tier == TIER_DEFERRED) /* coarse before fine, then the curve that has had least */
        score = !track->next->fine + 1 / (2 + track->cost.spent_s);
    else if (!cost_is_known(&track->cost)) /* new curves first; helpers spread evenly over them */
        score = unattended ? INFINITY : -(double)track->bookings.count;
    heap_put(unattended ? &lane->unattended : &lane->offers[track->tier], &track->entry, score);

    pool->has_news = true;
    for (size_t i = 0; i < track->holders.count; i++)
        worker_wake(schedule, track->holders.at[i]);
    if (track->settings.worker != ANY_WORKER)
        worker_wake(schedule, track->settings.worker);
}

void track_offer(struct schedule *schedule, struct track *track) {
    if (track->ended)
        return;
    double needed_s = survey_jobs(schedule, track);
    double ahead_s = climb_ahead_s(schedule, track, needed_s);
    track->path_s += ahead_s;
    account(schedule, track, (needed_s + ahead_s) * (double)track->settings.gang);
    if (track->tier == TIER_NONE)
        heap_remove(&track->entry);
    else
        announce(schedule, track);
}

static void update_roles(const struct schedule *schedule, const struct track *track) {
    for (size_t i = 0; i < track->points.count; i++) {
        struct point *point = track->points.at[i];
        int64_t role = track->plan.counted.at[i] ? ROLE_SEARCH : ROLE_SURPLUS;
        if (point->role != ROLE_CONFIRM && point->role != role) {
            point->role = role;
            schedule->hooks.role_changed(schedule->hooks.context, point);
        }
    }
}

static bool is_wanted(const struct track *track, const struct booking *booking) {
    for (size_t i = 0; i < track->plan.jobs.count; i++)
        if (is_for(booking, key_of(track, &track->plan.jobs.at[i])))
            return true;
    return false;
}

void track_end(struct schedule *schedule, struct track *track, const char *stop_reason) {
    struct pool *pool = pool_of(schedule, track);
    track->ended = true;
    track->tier = TIER_NONE;
    heap_remove(&track->entry);
    while (track->bookings.count)
        booking_cancel(schedule, track->bookings.at[0]);
    account(schedule, track, 0);
    schedule->open_tracks--;
    if (track->cost.smallest.seconds > 0 && stop_reason) {
        tally_add(&pool->track_s, track->cost.spent_s * (double)track->settings.gang);
        tally_add(&pool->climb_ratio, track->cost.spent_s / track->cost.smallest.seconds);
    }
    search_plan_free(&track->plan);
    schedule->hooks.ended(schedule->hooks.context, track->settings.owner, stop_reason);
}

void track_replan(struct schedule *schedule, struct track *track) {
    if (track->ended)
        return;
    search_plan(&track->settings.search, &track->points, &track->plan);
    update_roles(schedule, track);
    if (track->plan.stop_reason || !track_has_workers(schedule, track)) {
        track_end(schedule, track, track->plan.stop_reason);
        return;
    }
    for (size_t i = track->bookings.count; i-- > 0;)
        if (!is_wanted(track, track->bookings.at[i]))
            booking_cancel(schedule, track->bookings.at[i]);
    track_offer(schedule, track);
}
