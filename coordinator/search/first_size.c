#include "coordinator/search/first_size.h"

enum {
    /* Each try costs a load, also for a model that fails at every size. From 1, this reaches 16. */
    MAX_DOUBLINGS = 4
};

/* A larger size would not help a model that cannot load, is out of memory or is too slow. */
static bool may_be_too_small(const struct point *point) {
    return point && (point->status == POINT_FAILED || point->status == POINT_CRASHED) &&
           !(point->flags & (FLAG_AT_LOAD | FLAG_UNSUPPORTED | FLAG_FATAL));
}

/* Some size is known to run, but doubling may have jumped over listed sizes that run too. */
static int64_t pass_failures(struct search *search, int64_t batch) {
    for (const struct point *point;
         (point = search_peek(search, STAGE_SCAN, batch)) && !point_ran(point);
         batch = sizes_after(search->settings, batch))
        search_take_quietly(search, STAGE_SCAN, batch);
    return batch;
}

int64_t first_size_find(struct search *search) {
    int64_t smallest = sizes_after(search->settings, 0), batch = smallest;
    if (!search->settings->may_refuse_small)
        return smallest;
    const struct point *point = search_peek(search, STAGE_SCAN, batch);
    for (int i = 0; i < MAX_DOUBLINGS && may_be_too_small(point); i++) {
        if (!(batch = sizes_doubled(search->settings, batch)))
            break;
        search_explain(search,
                       "batch %" PRId64 " is next: batch %" PRId64 " may be too small to run",
                       batch, point->batch);
        if (!(point = search_peek(search, STAGE_SCAN, batch))) {
            search_ask(search, (struct search_task){.needed = true},
                       (struct task_step){.batch = batch});
            return 0;
        }
        if (point_ran(point))
            return pass_failures(search, smallest);
    }
    return smallest;
}
