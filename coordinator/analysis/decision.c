#include "coordinator/analysis/decision.h"

#include <math.h>

#include "common/util/map.h"
#include "common/util/sort.h"

void decision_options_free(struct decision_options *options) {
    for (size_t i = 0; i < options->prices.count; i++)
        free(options->prices.at[i].pattern);
    free(options->prices.at);
}

/* A limit on a time that the curve does not have is left out. */
static struct budget budget_for(const struct curve *curve, struct budget given) {
    struct budget budget = budget_of_curve(curve);
    int64_t new_tokens = curve_lengths(curve).new_tokens;
    if (!isnan(given.latency_ms))
        budget.latency_ms = given.latency_ms;
    if (!isnan(given.ttft_ms) && new_tokens > 0)
        budget.ttft_ms = given.ttft_ms;
    if (!isnan(given.tpot_ms) && new_tokens > 1)
        budget.tpot_ms = given.tpot_ms;
    return budget;
}

static struct rated_curve rated_curve_of(const struct curve *curve,
                                         const struct decision_options *options) {
    struct rated_curve rated = {
        .curve = curve,
        .attributes = attributes_of(curve),
        .budget = budget_for(curve, options->budget),
        .per_device_hour = NAN,
        .speedup = NAN,
        .speedup_over_source = NAN,
        .efficiency = NAN,
    };
    for (size_t i = 0; i < options->prices.count; i++)
        if (text_matches(options->prices.at[i].pattern, curve->device_class))
            rated.per_device_hour = options->prices.at[i].per_device_hour;
    recommend(&curve->points, rated.budget, &rated.recommendation);
    return rated;
}

static void rated_curve_free(struct rated_curve *rated) {
    attributes_free(&rated->attributes);
    recommendation_free(&rated->recommendation);
}

struct rates rated_curve_rates(const struct rated_curve *rated, const struct point *point,
                               double mean_ms) {
    double seconds = mean_ms / 1e3, gpus = fmax((double)rated->curve->gpus, 1);
    double bandwidth = rated->attributes.moves_bytes ? point->bytes / seconds / 1e9 : NAN;
    return (struct rates){
        .tflops = point->flops > 0 ? point->flops / seconds / 1e12 : NAN,
        .algorithm_bandwidth = bandwidth,
        .bus_bandwidth = rated->attributes.reduces ? bandwidth * 2 * (gpus - 1) / gpus : NAN,
        .cost_per_million =
            rated->per_device_hour * gpus * seconds / 3600 / (double)point->batch * 1e6,
    };
}

/* At the recommended batch; NAN without one. */
static double throughput_of(const struct rated_curve *rated) {
    return rated && rated->recommendation.recommended
               ? rated->recommendation.recommended->throughput
               : NAN;
}

static int by_row(const struct rated_curve *a, const struct rated_curve *b) {
    if (a->model_order != b->model_order)
        return ORDER(a->model_order, b->model_order);
    if (a->row_order != b->row_order)
        return ORDER(a->row_order, b->row_order);
    return ORDER(a->curve->gpus, b->curve->gpus);
}

bool rated_curve_same_workload(const struct rated_curve *a, const struct rated_curve *b) {
    return by_row(a, b) == 0;
}

static int by_decision(const struct rated_curve *a, const struct rated_curve *b) {
    int order = by_row(a, b);
    if (!order)
        order = strcmp(a->curve->device_class, b->curve->device_class);
    return order ? order : strverscmp(a->curve->device, b->curve->device);
}

static int by_report_order(const void *left, const void *right) {
    const struct rated_curve *a = left, *b = right;
    int order = by_decision(a, b);
    if (!order)
        order = ORDER(a->curve->member_order, b->curve->member_order);
    if (!order)
        order = strcmp(a->curve->model, b->curve->model);
    if (!order)
        order = ORDER(a->curve->backend_order, b->curve->backend_order);
    if (!order)
        order = strcmp(a->curve->backend, b->curve->backend);
    if (!order)
        order = ORDER(a->attributes.precision->rank, b->attributes.precision->rank);
    if (!order)
        order = ORDER(a->curve->options_order, b->curve->options_order);
    return order ? order : strcmp(a->curve->variant, b->curve->variant);
}

/* The first curve with that key, which is `rated` itself if the key is new. Frees the key. */
static const struct rated_curve *first_with(struct map *firsts, char *key,
                                            struct rated_curve *rated) {
    if (!map_get(firsts, key))
        map_put(firsts, key, rated);
    const struct rated_curve *first = map_get(firsts, key);
    free(key);
    return first;
}

static void put_in_order(struct decisions *decisions) {
    struct rated_curve *all = decisions->curves.at;
    struct map models = {0}, rows = {0}, classes = {0};
    for (size_t i = 0; i < decisions->curves.count; i++) {
        const struct curve *curve = all[i].curve;
        char *row_key = text_format("%s\x1f%s", curve_row_name(curve), all[i].attributes.row_label);
        all[i].row_order = first_with(&rows, row_key, &all[i]) - all;
        all[i].model_order = first_with(&models, text_copy(curve_row_name(curve)), &all[i]) - all;
        if (first_with(&classes, text_copy(curve->device_class), &all[i]) == &all[i])
            strings_add(&decisions->classes, curve->device_class);
    }
    map_free(&classes);
    map_free(&rows);
    map_free(&models);
    if (all)
        qsort(all, decisions->curves.count, sizeof *all, by_report_order);
}

struct contest rated_curve_contest(const struct rated_curve *a, const struct rated_curve *b) {
    return contest_between((struct contender){&a->curve->points, &a->recommendation},
                           (struct contender){&b->curve->points, &b->recommendation});
}

static bool beats(const struct rated_curve *rated, const struct rated_curve *other) {
    return !other || rated_curve_contest(rated, other).ratio > 1;
}

static void rank(struct decision *decision) {
    for (size_t i = 0; i < decision->count; i++) {
        const struct rated_curve *rated = &decision->curves[i];
        if (!rated->recommendation.recommended || rated->curve->source_only)
            continue;
        if (beats(rated, decision->winner)) {
            decision->runner_up = decision->winner;
            decision->winner = rated;
        } else if (beats(rated, decision->runner_up)) {
            decision->runner_up = rated;
        }
    }
}

/* A generation has several limits, so its distance is the worst of their shares. */
static double distance_of(const struct batch_stats *size) {
    return size->point->new_tokens ? size->budget_share : size->p99_ms;
}

struct rated_size decision_closest(const struct decision *decision) {
    struct rated_size closest = {0};
    for (size_t i = 0; !decision->winner && i < decision->count; i++) {
        const struct rated_curve *rated = &decision->curves[i];
        for (size_t j = 0; !rated->curve->source_only && j < rated->recommendation.sizes.count;
             j++) {
            const struct batch_stats *size = &rated->recommendation.sizes.at[j];
            if (!closest.size || distance_of(size) < distance_of(closest.size))
                closest = (struct rated_size){rated, size};
        }
    }
    return closest;
}

/* A backend that the spec names stays the baseline even if it failed. Then there is no speedup. */
static const char *baseline_backend(const struct decision *decision, const char *named) {
    const struct curve *best = NULL;
    for (size_t i = 0; i < decision->count; i++) {
        const struct rated_curve *other = &decision->curves[i];
        enum baseline_priority priority = attributes_baseline_priority(other->curve, named);
        if ((other->recommendation.best || priority == BASELINE_NAMED) &&
            !other->curve->source_only &&
            (!best || priority < attributes_baseline_priority(best, named)))
            best = other->curve;
    }
    return best ? best->backend : "";
}

/* Higher if the curves agree on more: the model, then each axis. One outweighs all later ones. */
static int likeness(const struct rated_curve *a, const struct rated_curve *b) {
    int score = text_equal(a->curve->model, b->curve->model);
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++)
        score = 2 * score + text_equal(a->attributes.axes[axis], b->attributes.axes[axis]);
    return score;
}

/* The baseline backend's curve that is most like this one. On a tie the first wins, which is the
 * most precise. */
static const struct rated_curve *find_baseline(const struct decision *decision,
                                               const struct rated_curve *rated) {
    const char *backend = baseline_backend(decision, rated->curve->baseline);
    const struct rated_curve *baseline = NULL;
    for (size_t i = 0; i < decision->count; i++) {
        const struct rated_curve *other = &decision->curves[i];
        if (text_equal(other->curve->backend, backend) && other->recommendation.recommended &&
            !other->curve->source_only &&
            (!baseline || likeness(other, rated) > likeness(baseline, rated)))
            baseline = other;
    }
    return baseline;
}

/* In a group it is the most precise model, and then the first. Of several plain curves, as with
 * `vary`, the fastest counts, so that no speedup is overstated. */
static bool is_better_source(const struct rated_curve *a, const struct rated_curve *b) {
    int order = ORDER(a->attributes.precision->rank, b->attributes.precision->rank);
    if (!order)
        order = ORDER(a->curve->member_order, b->curve->member_order);
    return order ? order < 0 : fmax(throughput_of(a), 0) > fmax(throughput_of(b), 0);
}

static void compare_with_source(struct decision *decision) {
    struct rated_curve *end = decision->curves + decision->count;
    const struct rated_curve *source = NULL;
    for (const struct rated_curve *rated = decision->curves; rated < end; rated++)
        if (rated->attributes.is_plain && (!source || is_better_source(rated, source)))
            source = rated;
    if (!source || !source->recommendation.best)
        return;
    decision->source = source;
    /* A source that cannot meet the budget counts at its fastest. */
    for (struct rated_curve *rated = decision->curves; rated < end; rated++)
        rated->speedup_over_source =
            rated->recommendation.recommended && source->recommendation.recommended
                ? rated_curve_contest(rated, source).ratio
                : throughput_of(rated) / source->recommendation.best->throughput;
}

/* Compares each gang with the same curve on one GPU, which sorts before it. On one GPU `parallel`
 * makes no difference. */
static void find_efficiencies(struct decisions *decisions) {
    struct map singles = {0};
    for (size_t i = 0; i < decisions->curves.count; i++) {
        struct rated_curve *rated = &decisions->curves.at[i];
        const struct curve *curve = rated->curve;
        if (!rated->recommendation.recommended || rated->attributes.moves_bytes)
            continue;
        struct text key = {0};
        text_addf(&key, "%zu\x1f%s\x1f%s\x1f%s", rated->row_order, curve->model, curve->backend,
                  curve->device_class);
        for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++)
            if (axis != VARIANT_PARALLEL)
                text_addf(&key, "\x1f%s", rated->attributes.axes[axis]);
        double single = throughput_of(map_get(&singles, key.data));
        if (curve->gpus > 1)
            rated->efficiency = throughput_of(rated) / ((double)curve->gpus * single);
        else if (!(throughput_of(rated) <= single))
            map_put(&singles, key.data, rated);
        free(key.data);
    }
    map_free(&singles);
}

void decisions_make(struct curve *const *curves, size_t count,
                    const struct decision_options *options, struct decisions *decisions) {
    *decisions = (struct decisions){0};
    for (size_t i = 0; i < count; i++)
        if (curves[i]->kind == CURVE_SWEEP)
            vec_push(&decisions->curves, rated_curve_of(curves[i], options));
    put_in_order(decisions);
    struct rated_curve *all = decisions->curves.at;
    for (size_t first = 0, end = 0; first < decisions->curves.count; first = end) {
        while (end < decisions->curves.count && by_decision(&all[first], &all[end]) == 0)
            end++;
        struct decision decision = {.curves = &all[first], .count = end - first};
        rank(&decision);
        compare_with_source(&decision);
        for (size_t i = first; i < end; i++) {
            all[i].baseline = all[i].curve->source_only ? NULL : find_baseline(&decision, &all[i]);
            if (all[i].baseline && all[i].recommendation.recommended)
                all[i].speedup = rated_curve_contest(&all[i], all[i].baseline).ratio;
        }
        vec_push(&decisions->list, decision);
    }
    find_efficiencies(decisions);
}

void decisions_add_replaced(struct decisions *decisions, const struct curves *curves,
                            const struct decision_options *options) {
    for (size_t i = 0; i < curves->count; i++)
        vec_push(&decisions->replaced, rated_curve_of(curves->at[i], options));
}

void decisions_free(struct decisions *decisions) {
    free(decisions->lost.at);
    for (size_t i = 0; i < decisions->replaced.count; i++)
        rated_curve_free(&decisions->replaced.at[i]);
    free(decisions->replaced.at);
    for (size_t i = 0; i < decisions->curves.count; i++)
        rated_curve_free(&decisions->curves.at[i]);
    free(decisions->curves.at);
    free(decisions->list.at);
    strings_free(&decisions->classes);
}
