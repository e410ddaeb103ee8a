#include <math.h>

#include "coordinator/search/strategy.h"

enum {
    SCAN_LOOKAHEAD = 3,
    /* Each of these may take a whole time-out. They narrow the bracket to an eighth. */
    SIZES_AFTER_TIMEOUT = 3,
    /* Two more levels of the bisection, of which one size each will be needed. */
    BISECTION_NODES = 1 + SEARCH_MAX_SPECULATIVE
};

/* The largest size known to run, or 0, and the smallest known to fail. */
struct bracket {
    int64_t low, high;
};

/* Asks for the bracket's middle, and breadth first for the middles that may follow it. */
static void ask_bisection(struct search *search, struct bracket bracket) {
    struct bracket queue[2 * BISECTION_NODES + 1] = {bracket};
    for (size_t i = 0, count = 1; i < count && i < BISECTION_NODES; i++) {
        int64_t middle = sizes_between(search->settings, queue[i].low, queue[i].high);
        if (!middle)
            continue;
        const struct point *point = search_peek(search, STAGE_SCAN, middle);
        if (!point)
            search_ask(search, (struct search_task){.needed = i == 0, .fine = true},
                       (struct task_step){.batch = middle});
        if (!point || !point_ran(point))
            queue[count++] = (struct bracket){queue[i].low, middle};
        if (!point || point_ran(point))
            queue[count++] = (struct bracket){middle, queue[i].high};
    }
    search->plan->points_left = (size_t)ceil(log2(bracket.high - bracket.low));
}

static const char *bisect(struct search *search, int64_t low, const struct point *failure) {
    int since_timeout = 0;
    for (int64_t middle; search_may_bisect(failure) &&
                         (middle = sizes_between(search->settings, low, failure->batch));) {
        since_timeout += since_timeout || failure->status == POINT_TIMEOUT;
        if (since_timeout > SIZES_AFTER_TIMEOUT) {
            search_explain(search, "the bisection stops early, since more sizes could time out");
            return point_status_names[POINT_TIMEOUT];
        }
        search_explain(search,
                       "batch %" PRId64 " is next: the largest that fits is from %" PRId64
                       " to %" PRId64,
                       middle, low, failure->batch - 1);
        const struct point *point = search_take(search, STAGE_SCAN, middle);
        if (!point) {
            ask_bisection(search, (struct bracket){low, failure->batch});
            return NULL;
        }
        if (point_ran(point))
            low = middle;
        else
            failure = point;
    }
    return point_status_names[failure->status];
}

static const char *plan(struct search *search) {
    for (int64_t last = 0, batch; (batch = sizes_doubled(search->settings, last)); last = batch) {
        const struct point *point = search_take(search, STAGE_SCAN, batch);
        if (!point) {
            search_ask_scan(search, (struct task_step){.batch = batch}, SCAN_LOOKAHEAD,
                            sizes_doubled);
            return NULL;
        }
        if (!point_ran(point))
            return bisect(search, last, point);
        search_explain(search, "batch %" PRId64 " fits in memory", batch);
    }
    return "exhausted";
}

const struct search_strategy search_till_oom = {
    .schema = {.name = "till_oom", .help = "the largest size that fits in memory, exactly"},
    .plan = plan,
};
