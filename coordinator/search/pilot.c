/* The search of `run --estimate`: the few points from which the real search's time is forecast.
 *
 * It leaps up the sizes until a call is long enough to show the cost of an item. For `auto`, it
 * then visits one size a few times in a new probe. That shows the host's noise and drift, and what
 * loading and building cost once the caches are warm. */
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
    WATCH_MS = 600 /* in all */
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

static const char *plan(struct search *search) {
    const struct point *latest = NULL, *watched = NULL;
    const char *reason = "exhausted";
    bool watches = search->settings->choice.values[0] > 0;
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
    if (!watches || !watched || search_take_quietly(search, STAGE_ROUND, watched->batch)) {
        for (size_t i = 0; i < search->points->count; i++)
            search->plan->counted.at[i] |= search->points->at[i]->stage == STAGE_ROUND;
        return reason;
    }
    struct task_step step = {watched->batch,
                             {.min_samples = 1, .fill_ms = (double)WATCH_MS / WATCH_VISITS}};
    search_ask(search,
               (struct search_task){STAGE_ROUND, ROLE_CONFIRM, .needed = true, .fresh = true},
               step);
    for (int visits = watched->mean_ms < SLOW_CALL_MS ? WATCH_VISITS : 2; --visits;)
        search_add_step(search, step);
    return NULL;
}

static const struct search_strategy pilot = {.schema = {.name = "pilot"}, .plan = plan};

struct strategy_choice search_pilot(const struct strategy_choice *real) {
    return (struct strategy_choice){&pilot.schema, {real->schema == &search_auto.schema}};
}
