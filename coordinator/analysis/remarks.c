#include "coordinator/analysis/remarks.h"

#include <ctype.h>
#include <math.h>

#include "coordinator/analysis/current.h"

struct gathering {
    struct remarks *remarks;
    struct map by_cause;
};

/* Failures that differ only in numbers, such as sizes and addresses, form one group. */
static char *cause_key(const char *cause, bool failure) {
    struct text key = {0};
    text_add(&key, failure ? "!" : " ");
    for (const char *at = cause; *at; at++)
        if (!failure || !isdigit((unsigned char)*at))
            text_add_bytes(&key, at, 1);
    return text_take(&key);
}

static void add(struct gathering *gathering, const char *cause, bool failure,
                const struct curve *curve, const struct point *point) {
    char *key = cause_key(cause, failure);
    struct remark_group *group = map_get(&gathering->by_cause, key);
    if (!group) {
        group = memory_new(1, sizeof *group);
        *group = (struct remark_group){.cause = text_copy(cause), .failure = failure};
        vec_push(&gathering->remarks->groups, group);
        map_put(&gathering->by_cause, key, group);
    }
    free(key);
    if (!group->remarks.count || group->remarks.at[group->remarks.count - 1].curve != curve)
        vec_push(&group->remarks, (struct remark){.curve = curve, .point = point});
    struct remark *remark = &group->remarks.at[group->remarks.count - 1];
    size_t count = remark->batches.count;
    if (point && (!count || remark->batches.at[count - 1] != point->batch))
        vec_push(&remark->batches, point->batch);
}

char *remarks_reason(const char *message, const struct curve *curve) {
    char *label = curve_label(curve);
    const char *place = strstr(message, label);
    const char *colon = place ? strstr(place + strlen(label), ": ") : NULL;
    const char *start = colon ? colon + 2 : message, *end = NULL;
    for (const char *at = start; (at = strstr(at, "; log: "));
         at++) /* a reason may name a log too */
        end = at;
    free(label);
    return text_format("%.*s", (int)(end ? (size_t)(end - start) : strlen(start)), start);
}

static char *failure_cause(const struct curve *curve, const struct point *point) {
    if (point->status == POINT_OOM)
        return text_copy("out of memory");
    if (point->status == POINT_WRONG)
        return text_copy("wrong output");
    char *reason = remarks_reason(point->message, curve);
    char *cause =
        text_format("%s%s%s", point_status_names[point->status], *reason ? ": " : "", reason);
    free(reason);
    return cause;
}

static void add_flags(struct gathering *gathering, const struct curve *curve,
                      const struct point *point) {
    static const struct {
        int64_t flag;
        const char *cause, *cause_if_repeated;
    } flags[] = {
        {FLAG_THROTTLED, "throttled by heat or a hardware alarm", "throttled, and measured again"},
        {FLAG_DISTURBED, "disturbed by another process", "disturbed, and measured again"},
        {FLAG_DEPENDENT,
         "an item's output depends on the rest of its batch, as with dynamic quantisation", NULL},
    };
    bool counted = point->role != ROLE_SURPLUS;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if ((point->flags & flags[i].flag) &&
            (counted || (flags[i].cause_if_repeated && (point->flags & FLAG_SUPERSEDED))))
            add(gathering, counted ? flags[i].cause : flags[i].cause_if_repeated, false, curve,
                point);
    if (counted && point->status == POINT_UNSTABLE)
        add(gathering, "unstable: the latencies never settled", false, curve, point);
}

static bool is_unchecked(const struct point *point) {
    return point->role != ROLE_SURPLUS && point_usable(point) && (point->flags & FLAG_UNCHECKED);
}

const char *remarks_why_unchecked(const struct rated_curve *rated) {
    const struct batch_stats *chosen = rated->recommendation.recommended;
    const struct point *point = chosen && is_unchecked(chosen->point) ? chosen->point : NULL;
    for (size_t i = 0; !point && i < rated->curve->points.count; i++)
        point = is_unchecked(rated->curve->points.at[i]) ? rated->curve->points.at[i] : NULL;
    if (point && rated->attributes.is_server)
        return "a server's replies are timed, but not compared, since its API gives no logits";
    if (!point || *point->message)
        return point ? point->message : NULL;
    return rated->attributes.tolerance_off ? "`tolerance` is false"
                                           : "the probe gave no output to check";
}

/* Leaves out a reason that the decision's caveat gives already. */
static void add_unchecked(struct gathering *gathering, const struct rated_curve *rated,
                          const struct rated_curve *winner) {
    const char *reason = remarks_why_unchecked(rated);
    bool has_caveat = winner && is_unchecked(winner->recommendation.recommended->point);
    if (!reason || (has_caveat && text_equal(reason, remarks_why_unchecked(winner))))
        return;
    char *cause = text_format("unchecked: %s", reason);
    add(gathering, cause, false, rated->curve, NULL);
    free(cause);
}

/* Running out of memory is a normal end for a search, provided that a smaller batch ran. */
static bool is_expected_oom(const struct point *point,
                            const struct recommendation *recommendation) {
    return point->status == POINT_OOM && recommendation->max_batch &&
           point->batch > recommendation->max_batch;
}

static void add_curve(struct gathering *gathering, const struct rated_curve *rated) {
    const struct curve *curve = rated->curve;
    struct points points = current_sorted_points(curve);
    bool any_failure = false, ran_out_of_memory = false;
    for (size_t i = 0; i < points.count; i++) {
        const struct point *point = points.at[i];
        add_flags(gathering, curve, point);
        if (point->role == ROLE_SURPLUS || point_usable(point))
            continue;
        if (is_expected_oom(point, &rated->recommendation)) {
            ran_out_of_memory = true;
            continue;
        }
        char *cause = failure_cause(curve, point);
        add(gathering, cause, true, curve, point);
        free(cause);
        any_failure = true;
    }
    free(points.at);
    gathering->remarks->oom_curves += ran_out_of_memory;
    /* If a curve has a failed point, its own message only repeats that point's. */
    bool failed = curve->status == CURVE_FAILED;
    if (failed ? !any_failure : *curve->message != '\0') {
        char *reason = remarks_reason(*curve->message ? curve->message : "no usable point", curve);
        add(gathering, reason, failed, curve, NULL);
        free(reason);
    }
}

void remarks_gather(const struct decisions *decisions, struct remarks *remarks) {
    *remarks = (struct remarks){0};
    struct gathering gathering = {.remarks = remarks};
    for (size_t i = 0; i < decisions->list.count; i++) {
        const struct decision *decision = &decisions->list.at[i];
        for (size_t j = 0; j < decision->count; j++) {
            add_unchecked(&gathering, &decision->curves[j], decision->winner);
            add_curve(&gathering, &decision->curves[j]);
        }
    }
    map_free(&gathering.by_cause);
}

void remarks_free(struct remarks *remarks) {
    for (size_t i = 0; i < remarks->groups.count; i++) {
        struct remark_group *group = remarks->groups.at[i];
        for (size_t j = 0; j < group->remarks.count; j++)
            free(group->remarks.at[j].batches.at);
        free(group->remarks.at);
        free(group->cause);
        free(group);
    }
    free(remarks->groups.at);
}
