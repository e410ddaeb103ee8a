#include "coordinator/report/hardware.h"

#include <math.h>

#include "common/records/stats.h"
#include "common/util/sort.h"

/* A normal distribution's standard deviation over its median absolute deviation. */
#define STDEV_PER_MAD 1.4826

const char *const score_status_names[] = {"complete",      "unfinished", "over budget", "wrong",
                                          "out of memory", "failed",     "absent"};

/* For a curve without a usable size. */
static enum score_status why_unusable(const struct curve *curve) {
    enum score_status status = SCORE_FAILED;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->role != ROLE_SURPLUS && point->status == POINT_WRONG)
            return SCORE_WRONG;
        if (point->role != ROLE_SURPLUS && point->status == POINT_OOM)
            status = SCORE_OUT_OF_MEMORY;
    }
    return status;
}

/* An unfinished curve might still win, even if it is behind. */
static enum score_status status_of(const struct decision *decision) {
    enum score_status best = SCORE_ABSENT;
    for (size_t i = 0; i < decision->count; i++) {
        const struct rated_curve *rated = &decision->curves[i];
        if (rated->curve->source_only)
            continue;
        if (rated->curve->status == CURVE_PARTIAL)
            return SCORE_UNFINISHED;
        enum score_status status = rated->recommendation.recommended ? SCORE_COMPLETE
                                   : rated->recommendation.best      ? SCORE_OVER_BUDGET
                                                                     : why_unusable(rated->curve);
        best = status < best ? status : best;
    }
    return best;
}

static double speed_of(const struct decision *decision) {
    return decision->winner->recommendation.recommended->throughput;
}

static int by_speed(const void *left, const void *right) {
    double a = speed_of(*(const struct decision *const *)left),
           b = speed_of(*(const struct decision *const *)right);
    return ORDER(a, b);
}

/* Takes the median device, because the fastest would favour the class with more devices. Of two it
 * is the faster, since faults only slow a device. The devices' spread widens the margin. */
static void take_median(const struct decision **devices, size_t count, struct score *score) {
    qsort(devices, count, sizeof *devices, by_speed);
    score->decision = devices[count / 2];
    const struct rated_curve *winner = score->decision->winner;
    const struct batch_stats *size = winner->recommendation.recommended;
    double *deviations = memory_new(count, sizeof *deviations);
    for (size_t i = 0; i < count; i++)
        deviations[i] = fabs(log(speed_of(devices[i]) / size->throughput));
    double spread = STDEV_PER_MAD * stats_quantile(deviations, count, 0.5);
    free(deviations);
    score->devices = count;
    score->margin = hypot(noise_margin(&winner->recommendation.noise, &size->estimate),
                          NOISE_CLEAR * spread / sqrt((double)count));
    score->figures[FIGURE_SPEED] = size->throughput;
    score->figures[FIGURE_COST] =
        rated_curve_rates(winner, size->point, size->mean_ms).cost_per_million;
    score->figures[FIGURE_ENERGY] = size->joules_per_item;
}

/* From the decisions of one workload. */
static struct score score_of(const struct decision *first, const struct decision *end,
                             const char *device_class) {
    struct score score = {SCORE_ABSENT, .figures = {NAN, NAN, NAN}, .margin = NAN};
    VEC(const struct decision *) devices = {0};
    for (const struct decision *decision = first; decision < end; decision++) {
        if (!text_equal(decision->curves->curve->device_class, device_class))
            continue;
        enum score_status status = status_of(decision);
        if (status < score.status) {
            score.status = status;
            devices.count = 0;
        }
        if (status == score.status && decision->winner)
            vec_push(&devices, decision);
    }
    if (devices.count)
        take_median(devices.at, devices.count, &score);
    free(devices.at);
    return score;
}

static void add_workload(struct hardware *hardware, const struct decision *first,
                         const struct decision *end) {
    size_t classes = hardware->decisions->classes.count;
    struct workload workload = {first->curves, memory_new(classes, sizeof(struct score)), true};
    for (size_t i = 0; i < classes; i++) {
        workload.scores[i] = score_of(first, end, hardware_class(hardware, i));
        workload.is_common &= workload.scores[i].status == SCORE_COMPLETE;
    }
    vec_push(&hardware->workloads, workload);
}

/* A recommended batch may give up RECOMMEND_TOLERANCE, so a smaller difference says nothing about
 * the hardware, however exact the samples are. */
static bool is_tie(const struct ratios *ratios) {
    return noise_ties(ratios->of[FIGURE_SPEED], fmax(ratios->margin, RECOMMEND_TOLERANCE));
}

struct ratios hardware_ratios(const struct hardware *hardware, const struct workload *workload,
                              size_t device_class) {
    const struct score *own = &workload->scores[device_class],
                       *reference = &workload->scores[hardware->reference];
    struct ratios ratios = {.margin = hypot(own->margin, reference->margin)};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        double ratio = own->figures[figure] / reference->figures[figure];
        ratios.of[figure] = isfinite(ratio) && ratio > 0 ? ratio : NAN; /* a price may be 0 */
    }
    ratios.tied = is_tie(&ratios);
    return ratios;
}

struct mean {
    double sum;
    size_t count;
};

static void mean_add(struct mean *mean, double value) {
    if (!isnan(value))
        *mean = (struct mean){mean->sum + value, mean->count + 1};
}

static double mean_of(struct mean mean) {
    return mean.count ? mean.sum / (double)mean.count : NAN;
}

/* The margin is the mean of the workloads' margins. They shared their hosts and their night, so
 * their errors are not taken to cancel. */
struct ratios hardware_means(const struct hardware *hardware, size_t device_class,
                             size_t models[FIGURE_COUNT]) {
    const struct workload *all = hardware->workloads.at;
    struct mean logs[FIGURE_COUNT] = {0}, margin = {0};
    for (size_t i = 0; i < hardware->workloads.count;) {
        struct mean model_logs[FIGURE_COUNT] = {0}, model_margin = {0};
        size_t model = all[i].first->model_order;
        for (; i < hardware->workloads.count && all[i].first->model_order == model; i++) {
            if (!all[i].is_common)
                continue;
            struct ratios ratios = hardware_ratios(hardware, &all[i], device_class);
            for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
                mean_add(&model_logs[figure], log(ratios.of[figure]));
            mean_add(&model_margin, ratios.margin);
        }
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            mean_add(&logs[figure], mean_of(model_logs[figure]));
        mean_add(&margin, mean_of(model_margin));
    }
    struct ratios means = {.margin = mean_of(margin)};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        means.of[figure] = exp(mean_of(logs[figure]));
        models[figure] = logs[figure].count;
    }
    means.tied = is_tie(&means);
    return means;
}

static size_t count_complete(const struct hardware *hardware, size_t device_class) {
    size_t count = 0;
    for (size_t i = 0; i < hardware->workloads.count; i++)
        count += hardware->workloads.at[i].scores[device_class].status == SCORE_COMPLETE;
    return count;
}

/* The names decide last, so that the order of the files never matters. */
static bool is_better_reference(const struct hardware *hardware, size_t candidate) {
    size_t models[FIGURE_COUNT], present = hardware->reference;
    double speed = hardware_means(hardware, candidate, models).of[FIGURE_SPEED];
    size_t own = count_complete(hardware, candidate), other = count_complete(hardware, present);
    if (own != other)
        return own > other;
    if (fabs(speed - 1) > NOISE_MIN_ERROR)
        return speed < 1;
    return strcmp(hardware_class(hardware, candidate), hardware_class(hardware, present)) < 0;
}

void hardware_make(const struct decisions *decisions, struct hardware *hardware) {
    *hardware = (struct hardware){.decisions = decisions};
    if (decisions->classes.count < 2)
        return;
    const struct decision *last = decisions->list.at + decisions->list.count;
    for (const struct decision *first = decisions->list.at, *end = first; first < last;
         first = end) {
        while (end < last && rated_curve_same_workload(first->curves, end->curves))
            end++;
        add_workload(hardware, first, end);
    }
    for (size_t i = 1; i < decisions->classes.count; i++)
        if (decisions->reference ? text_equal(decisions->reference, hardware_class(hardware, i))
                                 : is_better_reference(hardware, i))
            hardware->reference = i;
}

void hardware_free(struct hardware *hardware) {
    for (size_t i = 0; i < hardware->workloads.count; i++)
        free(hardware->workloads.at[i].scores);
    free(hardware->workloads.at);
}

static bool is_part_of(const char *name, const char *device_class) {
    return strcasestr(device_class, name) != NULL;
}

bool hardware_set_reference(struct decisions *decisions, const char *name, struct error *error) {
    static bool (*const rules[])(const char *, const char *) = {text_equal, text_matches,
                                                                is_part_of};
    const struct strings *classes = &decisions->classes;
    size_t matches = 0;
    for (size_t rule = 0; rule < COUNT_OF(rules) && !matches; rule++) {
        for (size_t i = 0; i < classes->count; i++) {
            if (rules[rule](name, classes->at[i])) {
                decisions->reference = classes->at[i];
                matches++;
            }
        }
    }
    if (matches == 1 || !classes->count)
        return true;
    error_set(error, "--reference: \"%s\" matches %s; there are", name,
              matches ? "more than one class" : "no class");
    for (size_t i = 0; i < classes->count; i++)
        error_append(error, "%s \"%s\"", i ? "," : "", classes->at[i]);
    return false;
}
