#include "coordinator/search/strategy.h"

enum {
    MIN_GAIN_RATIO,
    BACKOFF_LIMIT
};

static const char *plan(struct search *search) {
    const double *values = search->settings->choice.values;
    size_t limit = (size_t)values[BACKOFF_LIMIT], saturated = 0;
    double reference = 0;
    struct climb climb = {.next = sizes_after};
    for (int64_t batch = 0; (batch = sizes_after(search->settings, batch));) {
        const struct point *point = search_take(search, STAGE_SCAN, batch);
        if (!point) {
            /* Only a failure can spare the rest of the streak; a rising curve goes further. */
            climb.reach = limit - saturated + (saturated ? 0 : 2);
            search_ask_scan(search, &climb, batch);
            return NULL;
        }
        if (!point_ran(point))
            return point_status_names[point->status];
        if (climb.last && point->throughput * (1 - values[MIN_GAIN_RATIO]) < reference) {
            if (++saturated > limit)
                return "saturated";
        } else {
            reference = point->throughput;
            saturated = 0;
        }
        climb.last = point;
    }
    return "exhausted";
}

const struct search_strategy search_saturation = {
    .schema = {.name = "saturation",
               .help = "until several sizes in a row gain little",
               .params = {[MIN_GAIN_RATIO] = {"min_throughput_gain_ratio", false, 0, 1, 0.05,
                                              "a size that gains less is saturated"},
                          [BACKOFF_LIMIT] = {"throughput_backoff_limit", true, 0, 1e6, 2,
                                             "saturated sizes in a row that the climb outlasts"}}},
    .plan = plan,
};
