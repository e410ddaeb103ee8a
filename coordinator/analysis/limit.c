#include "coordinator/analysis/limit.h"

#include <inttypes.h>

#include "coordinator/analysis/remarks.h"

enum {
    /* The searches themselves give up after three doublings without a gain. */
    PLATEAU_SPAN = 8
};

static const struct {
    const char *verb, *advice;
} faults[] = {
    [POINT_CRASHED] = {"crashed", "Fix the cause and rerun with --retry-failed"},
    [POINT_TIMEOUT] = {"timed out", "Raise `point_timeout_s` and rerun with --retry-failed"},
    [POINT_FAILED] = {"failed", "Fix the cause and rerun with --retry-failed"},
    [POINT_WRONG] = {"gave wrong outputs", NULL}, /* its message says what to do */
};

const struct point *limit_find(const struct curve *curve,
                               const struct recommendation *recommendation, struct budget budget) {
    const struct batch_stats *chosen = recommendation->recommended;
    const struct point *fault = NULL;
    for (size_t i = 0; chosen && i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->role != ROLE_SURPLUS && !point_usable(point) && point->status != POINT_OOM &&
            point->batch > chosen->batch && !recommend_size_at(recommendation, point->batch) &&
            (!fault || point->batch < fault->batch))
            fault = point;
    }
    if (!fault)
        return NULL;
    const struct batch_stats *below = &recommendation->sizes.at[recommendation->sizes.count - 1];
    while (below->batch > fault->batch)
        below--;
    bool over_budget =
        below->budget_share > 1 ||
        budget_share(budget, fault->p99_ms, fault->ttft_p99_ms, fault->tpot_p99_ms) > 1;
    return over_budget || below->batch / PLATEAU_SPAN >= chosen->batch ? NULL : fault;
}

const char *limit_verb(const struct point *fault) {
    return faults[fault->status].verb;
}

char *limit_explain(const struct curve *curve, const struct point *fault) {
    const char *advice = faults[fault->status].advice;
    char *reason = remarks_reason(fault->message, curve);
    struct text text = {0};
    text_addf(&text, "batch %" PRId64 " %s%s%s", fault->batch, limit_verb(fault),
              *reason ? ": " : "", reason);
    if (advice)
        text_addf(&text, "%s %s", text_ends_with(reason, ".") ? "" : ".", advice);
    if (advice && *fault->log)
        text_addf(&text, "; log: %s", fault->log);
    free(reason);
    return text_take(&text);
}
