#include "coordinator/search/strategy.h"

enum {
    COARSE_SIZES = 4
};

/* Whether a size is one of a few that are spread evenly from the first to the last. */
static bool is_coarse(size_t place, size_t count) {
    for (size_t i = 0; i < COARSE_SIZES; i++)
        if (i * (count - 1) / (COARSE_SIZES - 1) == place)
            return true;
    return false;
}

/* The sizes below the smallest that failed. */
static size_t count_sizes(const struct search *search) {
    size_t count = 0;
    for (int64_t batch = 0; (batch = sizes_after(search->settings, batch)); count++) {
        const struct point *point = search_peek(search, STAGE_SCAN, batch);
        if (point && !point_ran(point))
            break;
    }
    return count;
}

static const char *plan(struct search *search) {
    size_t count = count_sizes(search);
    search_explain(search, "all %zu sizes up to the first failure are needed", count);
    const char *reason = "exhausted";
    int64_t batch = 0;
    for (size_t place = 0; place <= count && (batch = sizes_after(search->settings, batch));
         place++) {
        const struct point *point = search_take(search, STAGE_SCAN, batch);
        if (!point)
            search_ask(search,
                       (struct search_task){.needed = true, .fine = !is_coarse(place, count)},
                       (struct task_step){.batch = batch});
        else if (!point_ran(point))
            reason = point_status_names[point->status];
    }
    return search->plan->tasks.count ? NULL : reason;
}

const struct search_strategy search_all = {
    .schema = {.name = "all", .help = "every size, up to the first that fails"},
    .plan = plan,
};
