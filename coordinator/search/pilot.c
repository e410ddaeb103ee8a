/* The search of `run --estimate`: the few points from which the real search's time is forecast.
 *
 * It leaps up the sizes until a call is long enough to show the cost of an item. For `auto`, it
 * then visits one size a few times in a new probe. That shows the host's noise and drift, and what
 * loading and building cost once the caches are warm. */
#include <sys/param.h>

#include "common/records/noise.h"
#include "coordinator/search/search.h"
#include "coordinator/search/strategy.h"

enum {
    LEAP_DOUBLINGS = 3,
    LONG_CALL_MS = 10,  /* beyond the fixed costs of most runtimes */
    SLOW_CALL_MS = 100, /* from here on, a leap would take a large part of the sweep's own time */
    SCAN_SAMPLES = 3,
    SCAN_MS = 50, /* to show the noise, if no size is watched */
    WATCH_VISITS = 4,
    WATCH_MS = 600,     /* for a round */
    SWEEP_WATCHES = 12, /* the rounds of all curves together; a drift takes seconds to show */
    SLOW_LOAD_MS = 2000
};

static int64_t next_size(const struct search_settings *settings, const struct point *latest) {
    int64_t batch = latest->batch;
    int doublings = latest->mean_ms < SLOW_CALL_MS ? LEAP_DOUBLINGS : 1;
    for (int64_t next; doublings-- && (next = sizes_doubled(settings, batch));)
        batch = next;
    return batch > latest->batch ? batch : 0;
}

/* Whether the latency has begun to grow with the batch, or another size would cost a long build. */
static bool shows_slope(const struct point *latest, const struct point *before) {
    double growth = latest->mean_ms / before->mean_ms,
           leap = (double)latest->batch / (double)before->batch;
    return point_is_dear(latest) || (latest->mean_ms >= LONG_CALL_MS && growth * growth >= leap);
}

/* Returns whether it has asked for another round. */
static bool watch(struct search *search, const struct point *size, int64_t rounds) {
    int64_t done = 0;
    bool affordable = true;
    for (size_t i = 0; i < search->points->count; i++) {
        const struct point *visit = search->points->at[i];
        if (visit->stage < STAGE_ROUND)
            continue;
        search->plan->counted.at[i] = true;
        done = MAX(done, visit->stage - STAGE_ROUND + 1);
        affordable = affordable && point_usable(visit) && !(visit->load_ms > SLOW_LOAD_MS) &&
                     !point_is_dear(visit) && visit->mean_ms < SLOW_CALL_MS;
    }
    if (done >= rounds || !affordable)
        return false;
    struct task_step step = {size->batch,
                             {.min_samples = 1, .fill_ms = (double)WATCH_MS / WATCH_VISITS}};
    search_ask(
        search,
        (struct search_task){STAGE_ROUND + done, ROLE_CONFIRM, .needed = true, .fresh = true},
        step);
    for (int visits = size->mean_ms < SLOW_CALL_MS ? WATCH_VISITS : 2; --visits;)
        search_add_step(search, step);
    return true;
}

static const char *plan(struct search *search) {
    const struct point *latest = NULL, *watched = NULL;
    const char *reason = "exhausted";
    int64_t watches = (int64_t)search->settings->choice.values[0];
    struct goal goal = {.min_samples = SCAN_SAMPLES, .fill_ms = watches ? 0 : SCAN_MS};
    for (int64_t batch = sizes_after(search->settings, 0); batch;) {
        const struct point *point = search_take(search, STAGE_SCAN, batch);
        if (!point) {
            search_ask(search, (struct search_task){.needed = true},
                       (struct task_step){batch, goal});
            return NULL;
        }
        if (!point_ran(point)) {
            reason = point_status_names[point->status];
            break;
        }
        batch = latest && shows_slope(point, latest) ? 0 : next_size(search->settings, point);
        latest = point;
        /* The first size that fills a visit without more samples than a point may hold. */
        if (!watched || watched->mean_ms * GOAL_CHEAP_SAMPLES * WATCH_VISITS < WATCH_MS)
            watched = point;
    }
    return watched && watch(search, watched, watches) ? NULL : reason;
}

static const struct search_strategy pilot = {.schema = {.name = "pilot"}, .plan = plan};

struct strategy_choice search_pilot(const struct strategy_choice *real, size_t curves) {
    size_t rounds = real->schema == &search_auto.schema ? (SWEEP_WATCHES + curves - 1) / curves : 0;
    return (struct strategy_choice){&pilot.schema, {(double)rounds}};
}
