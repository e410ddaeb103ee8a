#include "coordinator/capacity/plan_caveats.h"

#include <inttypes.h>
#include <math.h>

#include "coordinator/analysis/caveats.h"
#include "coordinator/analysis/limit.h"

#define WIDE_GAP 2 /* sizes further apart than in a sweep of doublings */
#define SMALL_ERROR 0.03
#define LARGE_LOSS 0.15
#define FAR_OVER 1e4      /* times the bound */
#define STILL_RISING 1.05 /* the last size's throughput over that of the one before */

/* The report's caveats that are about one size, and so hold for any size that a batcher uses. */
static const char *const size_caveats[] = {"partial",   "near limit", "sags",     "unstable",
                                           "throttled", "disturbed",  "unchecked"};

static void add_fault(struct capacity_plan *plan, const char *word, const struct service *service) {
    const struct point *fault = service->fault;
    char *label = curve_label(service->rated->curve);
    capacity_plan_add_caveat(
        plan, word, "batch %" PRId64 " of %s %s, and a batcher makes every size up to its cap",
        fault->batch, label, fault->status == POINT_OOM ? "ran out of memory" : limit_verb(fault));
    free(label);
}

static void explain_no_plan(struct capacity_plan *plan, const struct service *services,
                            size_t count, const struct tuning_goal *goal) {
    double lone_ms = NAN;
    int64_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        struct batcher batcher = tuning_batcher(services + i * plan->shapes, plan->shapes, goal);
        int64_t limit = tuning_limit(batcher.services, plan->shapes);
        largest = limit > largest ? limit : largest;
        if (limit >= batcher.max_batch)
            lone_ms = fmin(lone_ms, batcher_lone_ms(&batcher, BATCHER_QUANTILE));
    }
    if (lone_ms > goal->slo_ms && goal->max_batch > 1 && goal->queue_delay_ms > 0) {
        capacity_plan_add_caveat(
            plan, "over budget",
            "even a lone request has a p99 of %.4g ms, of which %g ms are the --queue-delay-ms",
            lone_ms, goal->queue_delay_ms);
    } else if (lone_ms > goal->slo_ms) {
        capacity_plan_add_caveat(plan, "over budget", "even a lone request has a p99 of %.4g ms",
                                 lone_ms);
    } else if (!isnan(lone_ms)) {
        capacity_plan_add_caveat(
            plan, "over budget",
            "a lone request takes %.4g ms, but at any rate too many arrive together", lone_ms);
    } else if (largest) {
        capacity_plan_add_caveat(
            plan, "limited",
            "--max-batch is over %" PRId64 ", up to which sizes were measured and right", largest);
    } else {
        for (size_t i = 0; i < count * plan->shapes; i++)
            if (services[i].fault && !service_limit(&services[i]))
                add_fault(plan, "failed", &services[i]);
        capacity_plan_add_caveat(plan, "failed", "no backend has a usable point%s",
                                 plan->shapes > 1 ? " for each shape of the mix" : "");
    }
}

static void add_reports_caveats(struct capacity_plan *plan, const struct service *service,
                                size_t index) {
    struct rated_curve rated = *service->rated;
    rated.recommendation.recommended = &rated.recommendation.sizes.at[index];
    struct decision decision = {.curves = &rated, .count = 1, .winner = &rated};
    for (const struct caveat *caveat = caveat_list; caveat->word; caveat++) {
        for (size_t i = 0; i < COUNT_OF(size_caveats); i++) {
            if (!text_equal(caveat->word, size_caveats[i]) || !caveat->applies(&decision))
                continue;
            char *detail = caveat_explain(caveat, &decision);
            capacity_plan_add_caveat(plan, caveat->word, "%s", detail);
            free(detail);
        }
    }
}

/* About the sizes between `below`, which may be 0, and the measured size at the index. */
static void add_gap(struct capacity_plan *plan, const struct service *service, int64_t below,
                    size_t index) {
    const struct batch_stats *size = &service->rated->recommendation.sizes.at[index];
    if (size->batch == below + 1)
        return;
    if (service->rated->curve->fixed_batch)
        capacity_plan_add_caveat(plan, "padded",
                                 "the model takes only batch %" PRId64
                                 ", so the server must pad each batch "
                                 "to that size, which Triton does not do",
                                 size->batch);
    else if (!below)
        capacity_plan_add_caveat(plan, "interpolated",
                                 "a wide gap: no size below %" PRId64
                                 " was measured, so each is taken to "
                                 "be right, and as slow as that one",
                                 size->batch);
    else if (size->batch > WIDE_GAP * below)
        capacity_plan_add_caveat(plan, "interpolated",
                                 "a wide gap: no size between %" PRId64 " and %" PRId64
                                 " was measured, and "
                                 "many backends pad or recompile between sizes",
                                 below, size->batch);
    if (below && size->point->compile_ms > 0)
        capacity_plan_add_caveat(
            plan, "compiles",
            "the backend compiles for new batch sizes, so warm up every size up to "
            "the cap before serving");
}

static void add_sizes(struct capacity_plan *plan, const struct service *service, double slo_ms) {
    const struct service_size *lucky = NULL;
    size_t samples = 0;
    int64_t below = 0;
    for (size_t i = 0; i < service->sizes.count && below < plan->max_batch; i++) {
        const struct service_size *size = &service->sizes.at[i];
        add_gap(plan, service, below, i);
        add_reports_caveats(plan, service, i);
        if (service->rated->recommendation.sizes.at[i].point->flags & FLAG_DEPENDENT &&
            plan->max_batch > 1)
            capacity_plan_add_caveat(plan, "dependent",
                                     "a request's output depends on the others in its batch");
        samples += size->samples;
        if (size->borrowed_ms > slo_ms / 2)
            lucky = size;
        below = size->batch;
    }
    if (samples < RECOMMEND_VERIFYING_SAMPLES)
        capacity_plan_add_caveat(
            plan, "unverified",
            "the sizes up to the cap have under %d samples, too few to show rare slow "
            "calls",
            RECOMMEND_VERIFYING_SAMPLES);
    if (lucky)
        capacity_plan_add_caveat(
            plan, "rare spikes",
            "the %zu samples of batch %" PRId64 " caught fewer slow calls than "
            "the other sizes did, so it is given their share, of up to %.4g ms; "
            "more samples would make the rate surer",
            lucky->samples, lucky->batch, lucky->borrowed_ms);
}

/* A request may wait for one batch and then be in the next. So a larger size can be of use if two
 * of the largest take less than the bound, unless the throughput has stopped rising. */
static bool ends_too_soon(const struct service *service, const struct tuning_goal *goal) {
    if (goal->max_batch || !service->rated || service->rated->curve->fixed_batch)
        return false;
    if (!service->sizes.count)
        return true;
    const struct service_size *last = &service->sizes.at[service->sizes.count - 1];
    return 2 * last->mean_ms < goal->slo_ms &&
           (service->sizes.count == 1 || last[-1].mean_ms / (double)last[-1].batch >
                                             STILL_RISING * last->mean_ms / (double)last->batch);
}

static void add_limits(struct capacity_plan *plan, const struct service *own,
                       const struct service *all, size_t count, const struct tuning_goal *goal) {
    for (const struct service *service = own; service < own + plan->shapes; service++) {
        if (service_limit(service) != plan->max_batch || !ends_too_soon(service, goal))
            continue;
        if (service->fault)
            add_fault(plan, "limited", service);
        capacity_plan_add_caveat(
            plan, "limited",
            "the cap is the largest size that was measured, and a larger one may "
            "sustain more");
    }
    /* A rival that is faster by its sizes beyond a fault might have won without it. */
    for (size_t i = 0; i < count * plan->shapes; i++) {
        const struct batch_stats *best = all[i].fault ? all[i].rated->recommendation.best : NULL;
        if (best &&
            best->throughput > own[i % plan->shapes].rated->recommendation.best->throughput &&
            ends_too_soon(&all[i], goal))
            add_fault(plan, "limited", &all[i]);
    }
}

/* Where the p99 hardly rises with the load, a small error in the times is a large one in the rate.
 */
static void add_sensitivity(struct capacity_plan *plan, const struct tuning *tuning,
                            double slo_ms) {
    double tighter_ms = (1 - SMALL_ERROR) * slo_ms, lower_rate = (1 - LARGE_LOSS) * tuning->rate;
    if (batcher_p99_ms(&tuning->batcher, lower_rate, TRAFFIC_BLOCK, tighter_ms) <= tighter_ms)
        return;
    capacity_plan_add_caveat(plan, "sensitive",
                             "the p99 hardly changes with the load, so the rate is uncertain: if "
                             "requests take %g%% longer, it is about %.4g a second",
                             100 * SMALL_ERROR, tuning_rate_within(tuning, tighter_ms));
}

static void add_lighter_loads(struct capacity_plan *plan, const struct tuning *tuning,
                              const struct tuning_goal *goal) {
    double missed = tuning_highest_miss(tuning, goal->slo_ms);
    double share = goal->wanted_rate / ceil(goal->wanted_rate / tuning->rate);
    if (tuning_misses_at(tuning, share, goal->slo_ms)) {
        missed = fmax(missed, share);
        capacity_plan_add_caveat(
            plan, "misses rate",
            "at --rate, a replica gets %.4g requests a second, and its p99 is then %.4g ms", share,
            batcher_p99_ms(&tuning->batcher, share, TRAFFIC_REQUESTS, FAR_OVER * goal->slo_ms));
    }
    if (!isnan(missed))
        capacity_plan_add_caveat(plan, "light load",
                                 "the p99 is over the bound at some lower rates, such as %.4g "
                                 "a second, where batches are small",
                                 missed);
}

void plan_caveats_add(struct capacity_plan *plan, const struct tuning *tuning,
                      const struct service *services, size_t count,
                      const struct tuning_goal *goal) {
    if (!plan->winner) {
        explain_no_plan(plan, services, count, goal);
        return;
    }
    add_limits(plan, tuning->batcher.services, services, count, goal);
    add_sensitivity(plan, tuning, goal->slo_ms);
    if (tuning->batcher.queue_delay_ms > 0 && tuning->batcher.max_batch > 1)
        capacity_plan_add_caveat(
            plan, "delayed",
            "with a queue delay, a real server may sustain much less; test it under load");
    add_lighter_loads(plan, tuning, goal);
    for (size_t shape = 0; shape < plan->shapes; shape++)
        add_sizes(plan, &tuning->batcher.services[shape], goal->slo_ms);
}
