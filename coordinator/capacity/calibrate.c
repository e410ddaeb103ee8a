/* The fit makes the simulated mean and percentiles equal the measured ones, on average over their
 * logarithms. That fixes how much overhead there is. Whether it is paid for each batch or for each
 * item shows only in the shape of the distribution, which one short run measures poorly. So it is
 * put on the batch, unless a share on the items fits clearly better. */
#include "coordinator/capacity/calibrate.h"

#include <inttypes.h>
#include <math.h>

#include "common/util/log.h"
#include "coordinator/capacity/plan.h"

enum {
    BISECTIONS = 16,
    ITEM_SHARES = 4
};

#define IDLE_RATE 1e-3 /* stands for requests that are sent one at a time */
/* What moving all the overhead to the items must gain, in the figures' relative error. One run
 * whose arrivals are not known says the least. */
#define RUN_NOISE 0.04
#define REPLAY_NOISE 0.02
#define POOR_FIT 0.15
#define LARGE_OVERHEAD 3    /* times the model's own time */
#define USUAL_OVERHEAD_MS 2 /* a server may take this long, however fast its model is */

struct fitting {
    const struct load_test *test;
    struct batcher batcher;
    struct traffic traffic[LOAD_TEST_MAX_RUNS + 1]; /* Poisson, then that of each run if known */
    struct series latencies;
};

/* Over the logarithms of the simulated figures' ratios to the measured. */
struct misfit {
    double mean, root_mean_square;
    struct calibration calibration;
};

static void simulate(struct fitting *fitting, size_t index, double *figures_ms) {
    const struct load_run *run = &fitting->test->runs.at[index];
    struct series *latencies = &fitting->latencies;
    fitting->batcher.traffic = &fitting->traffic[run->sent.count ? index + 1 : 0];
    latencies->count = run->sent.count > TRAFFIC_BLOCK ? run->sent.count : TRAFFIC_BLOCK;
    latencies->at =
        memory_grow(latencies->at, &latencies->capacity, latencies->count, sizeof *latencies->at);
    batcher_latencies(&fitting->batcher, fmax(run->rate, IDLE_RATE), latencies->at,
                      (int64_t)latencies->count);
    load_figures_of(latencies->at, latencies->count, figures_ms);
}

static struct misfit misfit_of(struct fitting *fitting) {
    struct misfit misfit = {.calibration.overhead = fitting->batcher.overhead};
    double count = 0, squares = 0, worst = -1;
    for (size_t i = 0; i < fitting->test->runs.count; i++) {
        const double *measured = fitting->test->runs.at[i].figures_ms;
        double simulated[LOAD_FIGURES];
        simulate(fitting, i, simulated);
        for (size_t j = 0; j < LOAD_FIGURES; j++) {
            double miss = log(simulated[j] / measured[j]);
            if (isnan(miss))
                continue;
            count++;
            misfit.mean += miss;
            squares += miss * miss;
            if (fabs(miss) > worst)
                misfit.calibration = (struct calibration){
                    fitting->batcher.overhead, load_figure_names[j], measured[j], simulated[j]};
            worst = fmax(worst, fabs(miss));
        }
    }
    misfit.mean /= count;
    misfit.root_mean_square = sqrt(squares / count);
    return misfit;
}

static double three_digits(double ms) {
    double scale = pow(10, 2 - floor(log10(ms)));
    return ms > 0 ? round(ms * scale) / scale : 0;
}

/* Finds the overhead of a typical batch, of which that share is for its items. */
static struct misfit fit_share(struct fitting *fitting, double share) {
    const struct load_run *run = fitting->test->runs.at;
    double low = 0, high = 0;
    for (size_t i = 0; i < LOAD_FIGURES; i++)
        high = fmax(high, run->figures_ms[i]);
    double items = fmin(1 + run->rate / 1000 * high / 4, (double)fitting->batcher.max_batch);
    for (int step = 0;; step++) {
        double ms = step < BISECTIONS ? (low + high) / 2 : low;
        fitting->batcher.overhead.batch_ms = three_digits((1 - share) * ms);
        fitting->batcher.overhead.item_ms = three_digits(share * ms / items);
        struct misfit misfit = misfit_of(fitting);
        if (step == BISECTIONS)
            return misfit;
        *(misfit.mean < 0 ? &low : &high) = ms;
    }
}

static double network_ms_of(const struct load_test *test) {
    double least = NAN;
    for (size_t i = 0; i < test->runs.count; i++)
        least = fmin(least, test->runs.at[i].network_ms);
    return three_digits(least);
}

struct calibration calibrate(const struct load_test *test, struct batcher batcher) {
    struct fitting fitting = {.test = test, .batcher = batcher};
    if (!(batcher.overhead.network_ms > 0))
        fitting.batcher.overhead.network_ms = network_ms_of(test);
    traffic_make(NULL, 0, &fitting.traffic[0]);
    for (size_t i = 0; i < test->runs.count; i++)
        if (test->runs.at[i].sent.count)
            traffic_make(&test->runs.at[i].sent, 0, &fitting.traffic[i + 1]);
    double penalty = test->runs.count > 1 || test->runs.at->sent.count ? REPLAY_NOISE : RUN_NOISE;
    struct misfit best = fit_share(&fitting, 0);
    for (int step = 1; step <= ITEM_SHARES; step++) {
        double share = (double)step / ITEM_SHARES;
        struct misfit other = fit_share(&fitting, share);
        other.root_mean_square += share * penalty;
        if (other.root_mean_square < best.root_mean_square)
            best = other;
    }
    for (size_t i = 0; i <= test->runs.count; i++)
        traffic_free(&fitting.traffic[i]);
    free(fitting.latencies.at);
    return best.calibration;
}

static const struct rated_curve *tested_curve(const struct decisions *decisions,
                                              struct error *error) {
    const struct rated_curve *found = NULL;
    for (size_t i = 0; i < decisions->curves.count; i++) {
        const struct rated_curve *rated = &decisions->curves.at[i];
        if (!rated->recommendation.best || rated->curve->source_only ||
            capacity_plan_why_unserved(rated))
            continue;
        if (found) {
            char *one = curve_label(found->curve), *other = curve_label(rated->curve);
            error_set(error,
                      "the server may have run %s on %s, or %s on %s; keep only its curve with "
                      "--filter-in, and then pass the fitted overhead to plan for the others",
                      one, found->curve->device_class, other, rated->curve->device_class);
            free(one);
            free(other);
            return NULL;
        }
        found = rated;
    }
    if (!found)
        error_set(error, "no curve has a usable point");
    return found;
}

static void tell(const struct calibration *fit, const struct batcher *batcher) {
    log_info("For a server with --max-batch %" PRId64 " --queue-delay-ms %g, the fit is "
             "--overhead-ms %g --item-overhead-ms %g --network-ms %g",
             batcher->max_batch, batcher->queue_delay_ms, fit->overhead.batch_ms,
             fit->overhead.item_ms, fit->overhead.network_ms);
}

/* NULL if there is none. */
static char *doubt_about(const struct calibration *fit, const struct service *service) {
    double own_ms = service->sizes.at->mean_ms;
    double added_ms = fit->overhead.batch_ms + fit->overhead.item_ms;
    struct text doubt = {0};
    if (fabs(log(fit->simulated_ms / fit->measured_ms)) > log(1 + POOR_FIT))
        text_addf(&doubt, "the load test's %s was %.4g ms, and is simulated as %.4g ms",
                  fit->figure, fit->measured_ms, fit->simulated_ms);
    if (added_ms > fmax(LARGE_OVERHEAD * own_ms, USUAL_OVERHEAD_MS))
        text_add_item(&doubt, "; ", "an overhead of %.4g ms is %.0f times the model's own time",
                      added_ms, added_ms / own_ms);
    if (doubt.length)
        text_add(&doubt, ". Did the server run this curve's model with those settings, under "
                         "Poisson arrivals of one item each?");
    return doubt.data;
}

bool calibrate_goal(const struct load_test *test, const struct decisions *decisions,
                    struct tuning_goal *goal, char **doubt, struct error *error) {
    const struct rated_curve *rated = tested_curve(decisions, error);
    if (!rated)
        return false;
    struct service service = service_of(rated);
    struct batcher batcher = tuning_batcher(&service, 1, goal);
    bool ok =
        batcher.max_batch <= service_limit(&service) ||
        error_set(error, "the server's sizes up to %" PRId64 " were not all measured and right",
                  batcher.max_batch);
    if (ok) {
        batcher.max_batch = goal->max_batch ? goal->max_batch : service_limit(&service);
        struct calibration fit = calibrate(test, batcher);
        goal->overhead = fit.overhead;
        tell(&fit, &batcher);
        *doubt = doubt_about(&fit, &service);
        if (*doubt)
            log_warning("the fit is poor: %s", *doubt);
    }
    service_free(&service);
    return ok;
}
