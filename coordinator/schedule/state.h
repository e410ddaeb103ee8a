/* The schedule's insides, and what its files ask of each other. */
#ifndef BATCHSWEEP_SCHEDULE_STATE_H
#define BATCHSWEEP_SCHEDULE_STATE_H

#include "coordinator/schedule/cost.h"
#include "coordinator/schedule/heap.h"
#include "coordinator/schedule/schedule.h"

/* How much a track's next job matters, the most first. */
enum priority {
    PRIORITY_NEEDED,
    PRIORITY_DEFERRED, /* needed, but under a deadline other curves should have their turn */
    PRIORITY_SPECULATIVE,
    PRIORITY_NONE,
};

/* Tracks that the same workers can serve, by what they offer. */
struct lane {
    size_t gang;
    struct heap unattended; /* needed jobs of curves that no worker is on */
    struct heap offers[PRIORITY_NONE];
    double used_s;
};

struct lanes {
    struct lane **at;
    size_t count, capacity;
};

/* A failed try at a job, and how things stood with the worker then. */
struct failed_try {
    int worker;
    size_t successes;
    bool trusted;
    enum point_status status;
};

struct reservation {
    struct scheduled_task scheduled;
    struct curve_state *curve;
    VEC(struct failed_try) tries;
    bool started, alone;
    double started_at, expected_s;
    struct task_step steps[];
};

struct reservations {
    struct reservation **at;
    size_t count, capacity;
};

struct task_key {
    int64_t stage, batch;
};

struct curve_state {
    struct heap_entry entry; /* first, so that an entry is its track */
    struct curve_settings settings;
    struct lane *lane;
    struct points points;
    struct search_plan plan;
    struct cost cost;
    struct reservations reservations; /* but for cancelled ones */
    struct ranks holders;             /* workers that have its model loaded */
    VEC(struct task_key) isolated;
    bool ended, has_failed;
    /* As of track_offer: */
    enum priority priority;
    const struct search_task *next; /* in the plan */
    double next_s, open_s;          /* the next job; all needed ones that are not booked */
    double path_s;                  /* what is left that more workers would not shorten */
    double work_s;                  /* device time that is left; counted in its class */
    size_t points_left;             /* counted in the schedule */
    bool counted_unknown;           /* counted in its class */
};

struct worker {
    size_t device_class, host;
    bool removed;
    bool kept_out; /* of its pool, as a removed one is too */
    struct reservation *running;
    struct reservations queue; /* in the order of booking, which rules out deadlock */
    struct curve_state *holds;
    struct ranks held_with; /* the gang that it loaded that with */
    struct lanes lanes;     /* of the tracks that only it may lead */
    size_t successes, failure_count;
    bool ready, idle;
    int idle_before, idle_after;
};

/* A mean that is still being gathered. */
struct tally {
    double sum, count;
};

static inline double tally_mean(const struct tally *tally, double fallback) {
    return tally->count > 0 ? tally->sum / tally->count : fallback;
}

struct pool {
    struct ranks workers;
    size_t alive;
    VEC(struct ranks) hosts; /* its living workers on each */
    size_t fullest_host;
    struct lanes lanes;
    int first_idle, last_idle;
    bool has_news; /* for its idle workers */
    bool has_gangs;
    size_t curves, unknown_curves;
    double work_s;
    struct tally load_s, point_s, curve_s;
    struct tally climb_ratio; /* a finished curve's time over its first point's */
};

struct schedule {
    struct schedule_hooks hooks;
    VEC(struct worker) workers;
    VEC(struct pool) pools; /* one for each class */
    VEC(struct curve_state *) curves;
    size_t offered_curves; /* those that a dispatch has seen */
    struct ranks ready;    /* workers to look at, before the idle ones */
    struct ranks retiring;
    struct reservations alone;
    int64_t last_number;
    size_t running, cancelled, open_curves, points_left;
    double now, deadline, allowed_s; /* the deadline is INFINITY if there is none */
};

static inline struct pool *pool_of(const struct schedule *schedule,
                                   const struct curve_state *curve) {
    return &schedule->pools.at[curve->settings.device_class];
}

/* If its work were spread evenly, and the curves that are yet unknown were like the others. */
static inline double pool_time_left(const struct pool *pool) {
    size_t known = pool->curves - pool->unknown_curves;
    double usual_s = known ? (pool->work_s + pool->curve_s.sum) / (double)known : 0;
    usual_s += tally_mean(&pool->load_s, 0);
    return (pool->work_s + (double)pool->unknown_curves * usual_s) / (double)pool->alive;
}

/* Removes the elements that equal the value, keeping the order of the rest. */
#define vec_drop(vec, value)                                                                       \
    do {                                                                                           \
        size_t kept = 0;                                                                           \
        for (size_t each = 0; each < (vec)->count; each++)                                         \
            if ((vec)->at[each] != (value))                                                        \
                (vec)->at[kept++] = (vec)->at[each];                                               \
        (vec)->count = kept;                                                                       \
    } while (0)

/* track.c: asks the search again, cancels what it no longer wants, and offers the rest. */
void curve_state_replan(struct schedule *schedule, struct curve_state *curve);
void curve_state_offer(struct schedule *schedule, struct curve_state *curve);
void curve_state_learn(struct schedule *schedule, struct curve_state *curve, struct point *point);
void curve_state_end(struct schedule *schedule, struct curve_state *curve, const char *stop_reason);
bool curve_state_has_workers(const struct schedule *schedule, const struct curve_state *curve);
bool curve_state_is_isolated(const struct curve_state *curve, const struct search_task *task);
/* The first open guess that one worker would reach after so many seconds of the guesses before. */
const struct search_task *curve_state_guess_after(const struct curve_state *curve, double seconds);
double curve_state_load_s(const struct schedule *schedule, const struct curve_state *curve);

/* choose.c: what a free worker should do next, not yet placed; or NULL. */
struct reservation *choose_reservation(struct schedule *schedule, int number);

/* gang.c: the members for a job that the worker would lead. Unless `insist`, it takes none that
 * another gang has, and fails if the worker is on a host that is too small. */
bool gang_gather(const struct schedule *schedule, const struct curve_state *curve, int number,
                 bool insist, struct ranks *members);

/* retry.c: where a failed job should be tried again, or ANY_WORKER if the failure stands. */
int retry_choose(struct schedule *schedule, struct reservation *reservation,
                 const struct point *failure);
void retry_note_success(struct schedule *schedule, const struct reservation *reservation);

/* booking.c: a job's life, from being promised to workers until they are free again. */
struct reservation *reservation_new(struct curve_state *curve, const struct search_task *task);
void reservation_place(struct schedule *schedule, struct reservation *reservation);
bool reservation_try_start(struct schedule *schedule, struct reservation *reservation);
void reservation_cancel(struct schedule *schedule, struct reservation *reservation);
void reservation_release(struct schedule *schedule, struct reservation *reservation);
void reservation_free(struct reservation *reservation);

/* workers.c: who is free, and who holds which model. */
void worker_wake(struct schedule *schedule, int number);
void worker_set_idle(struct schedule *schedule, int number, bool idle);
void worker_hold(struct schedule *schedule, int number, struct curve_state *curve,
                 const struct ranks *members);

#endif
