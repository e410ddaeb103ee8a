#include "coordinator/health/health.h"

#include <math.h>

#include "common/util/text.h"
#include "coordinator/health/health_evidence.h"
#include "coordinator/health/health_peers.h"

const char *const health_verdict_names[] = {"ok", "slow", "failed", "untested", NULL};

/* A device's verdict is the gravest of its tests'. */
static const int gravity[] = {
    [HEALTH_UNTESTED] = 0, [HEALTH_OK] = 1, [HEALTH_SLOW] = 2, [HEALTH_FAILED] = 3};

/* One device in one test. */
struct score {
    double excess; /* the median over its points */
    double margin; /* of the 95% interval */
    const struct evidence *evidence;
};

/* Takes over the cause, which may be NULL. */
static void rule(struct device_health *device, enum health_verdict verdict, double slowdown,
                 char *cause) {
    int order = gravity[verdict] - gravity[device->verdict];
    if (order < 0 || (order == 0 && !(slowdown > device->slowdown))) {
        free(cause);
        return;
    }
    free(device->cause);
    *device = (struct device_health){device->device, verdict, slowdown, cause};
}

static void rule_failed(const struct evidence *evidence) {
    const struct point *point = evidence->point;
    char *label = curve_label(evidence->curve);
    rule(evidence->device, HEALTH_FAILED, NAN,
         text_format("%s: %s%s%s", label, point_status_names[point->status],
                     *point->message ? ": " : "", point->message));
    free(label);
}

/* From evidence that has peers, in ascending order. */
static struct score score_of(const struct evidence *evidence, size_t count) {
    const struct evidence *middle = &evidence[count / 2];
    double width = log(middle->point->interval_high / middle->point->interval_low);
    return (struct score){(evidence[(count - 1) / 2].excess + middle->excess) / 2,
                          isfinite(width) ? width / 2 / sqrt((double)count) : 0, middle};
}

static int by_excess(const void *a, const void *b) {
    double x = ((const struct score *)a)->excess, y = ((const struct score *)b)->excess;
    return (x > y) - (x < y);
}

static void judge_scores(const struct results *results, struct score *scores, size_t count) {
    qsort(scores, count, sizeof *scores, by_excess);
    double *values = memory_new(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = scores[i].excess;
    struct health_peers peers = health_find_peers(values, count);
    free(values);
    for (const struct score *score = scores; score < scores + count; score++) {
        double excess = score->excess - peers.centre;
        bool slow = excess > peers.limit && excess > score->margin;
        char *cause = NULL;
        if (slow)
            cause = health_cause(results, score->evidence);
        else if (excess > log(HEALTH_MIN_SLOWDOWN))
            cause = text_format("within the noise, which is %.0f%% here",
                                100 * expm1(fmax(peers.limit, score->margin)));
        rule(score->evidence->device, slow ? HEALTH_SLOW : HEALTH_OK, exp(excess), cause);
    }
}

static void judge_test(const struct results *results, const struct evidence *evidence,
                       size_t count) {
    VEC(struct score) scores = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t compared = 0;
        for (; end < count && evidence[end].device == evidence[first].device; end++)
            compared += evidence[end].typical != NULL;
        if (compared)
            vec_push(&scores, score_of(evidence + first, compared));
        else if (isnan(evidence[first].excess))
            rule_failed(&evidence[first]);
    }
    if (scores.count > HEALTH_MIN_PEERS)
        judge_scores(results, scores.at, scores.count);
    free(scores.at);
}

static void conclude(struct device_health *device) {
    int64_t state = device->device->state;
    if (state == DEVICE_RETIRED)
        rule(device, HEALTH_FAILED, NAN, text_copy("retired: what it was given kept failing"));
    if (state == DEVICE_FROZEN)
        rule(device, HEALTH_FAILED, NAN, text_copy("frozen: its rank stopped answering"));
    if (device->verdict == HEALTH_UNTESTED)
        device->cause = text_format("fewer than %d other devices of its class measured the same "
                                    "points",
                                    HEALTH_MIN_PEERS);
    if (!device->cause)
        device->cause = text_copy("");
}

void health_assess(const struct results *results, const char *run_id, struct health *health) {
    *health = (struct health){0};
    struct evidences evidences = {0};
    health_gather(results, run_id, health, &evidences);
    for (size_t first = 0, end = 0; first < evidences.count; first = end) {
        while (end < evidences.count && evidences.at[end].test == evidences.at[first].test)
            end++;
        judge_test(results, evidences.at + first, end - first);
    }
    for (size_t i = 0; i < health->devices.count; i++)
        conclude(&health->devices.at[i]);
    free(evidences.at);
}

void health_free(struct health *health) {
    for (size_t i = 0; i < health->devices.count; i++)
        free(health->devices.at[i].cause);
    free(health->devices.at);
    *health = (struct health){0};
}
