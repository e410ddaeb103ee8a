#include <math.h>

#include "coordinator/search/strategy.h"

enum {
    MIN_GAIN_RATIO,
    BACKOFF_LIMIT
};

static const char *plan(struct search *search) {
    const double *values = search->settings->choice.values;
    size_t limit = (size_t)values[BACKOFF_LIMIT], saturated = 0;
    double reference = NAN; /* the throughput of the last size that was not saturated */
    for (int64_t batch = 0; (batch = sizes_after(search->settings, batch));) {
        const struct point *point = search_take(search, STAGE_SCAN, batch);
        if (!point) {
            /* The rest of a streak is needed unless a size fails; a rising curve goes further. */
            size_t lookahead = limit - saturated + (saturated ? 0 : 2);
            search_ask_scan(search, (struct task_step){.batch = batch}, lookahead, sizes_after);
            return NULL;
        }
        if (!point_ran(point))
            return point_status_names[point->status];
        saturated =
            point->throughput * (1 - values[MIN_GAIN_RATIO]) < reference ? saturated + 1 : 0;
        if (!isnan(reference))
            search_explain(
                search,
                "batch %" PRId64
                " %s: %.4g items/s after %.4g (%zu saturated in a row; %zu are tolerated)",
                batch, saturated ? "is saturated" : "gains enough", point->throughput, reference,
                saturated, limit);
        if (saturated > limit)
            return "saturated";
        if (!saturated)
            reference = point->throughput;
    }
    return "exhausted";
}

const struct search_strategy search_saturation = {
    .schema = {.name = "saturation",
               .help = "until several sizes in a row gain little",
               .params = {[MIN_GAIN_RATIO] = {"min_throughput_gain_ratio", false, 0, 1, 0.05,
                                              "a size that gains less is saturated"},
                          [BACKOFF_LIMIT] = {"throughput_backoff_limit", true, 0, 1e6, 2,
                                             "saturated sizes in a row that are tolerated"}}},
    .plan = plan,
};
