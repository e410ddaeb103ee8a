/* Whether `auto` gives the same answer twice and finds the real best, on simulated models.
 *
 *     bench_noise_simulated [FIRST_SEED [GPU_CURVES.json]]
 *
 * The file, which $BATCHSWEEP_GPU_CURVES may name too, is {"curves": [{"ms": [...]}]}: latencies at
 * batch 1, 2, 4 and so on. Without it, curves of that kind are generated. */
#include <math.h>
#include <stdio.h>

#include "common/records/stats.h"
#include "common/util/file.h"
#include "common/util/json.h"
#include "coordinator/compare/compare.h"
#include "tests/bench/auto/population.h"
#include "tests/doubles/model/sweep.h"

enum {
    MODELS = 600,
    CURVES_IN_A_FILE = 40,
    GENERATED_CURVES = 32,
    SWEEPS_OF_A_CURVE = 20
};

static void print_row(const char *what, char *measured, const char *target, bool met) {
    printf("%s\t%s\t%s\t%s\n", what, measured, target, met ? "met" : "missed");
    free(measured);
}

static struct sweep swept(struct model model, uint64_t *seed) {
    model.seed = (uint64_t)draw_between(seed, 0, 0x1p53);
    struct sweep sweep = sweep_new(model, "auto", "auto");
    sweep_run(&sweep);
    return sweep;
}

/* Compares two files of that many curves. Adds up the verdicts, and returns whether any differs. */
static bool compare_sweeps(const struct sweep *base, const struct sweep *now, size_t count,
                           double *verdicts) {
    struct compare_input inputs[SIDE_COUNT] = {0};
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < count; i++) {
            struct curve *curve = record_new(&curve_type);
            record_set_textf(&curve->model, "%zu", i);
            curve->status = CURVE_COMPLETE;
            curve->points = (side == SIDE_BASE ? base : now)[i].points;
            vec_push(&inputs[side].curves, curve);
        }
    }
    struct comparison comparison;
    compare_make(inputs, &(struct compare_settings){0.05, 0.01}, &comparison);
    bool differs = false;
    for (size_t i = 0; i < count; i++) {
        verdicts[comparison.changes.at[i].verdict]++;
        differs = differs || comparison.changes.at[i].verdict != COMPARE_SAME;
    }
    compare_free(&comparison);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < inputs[side].curves.count; i++) {
            inputs[side].curves.at[i]->points = (struct points){0};
            record_free(&curve_type, inputs[side].curves.at[i]);
        }
        free(inputs[side].curves.at);
    }
    return differs;
}

struct host {
    const char *name;
    double drift, drift_s, process_spread;
    bool drift_restarts;
};

static void print_verdicts(struct sweep (*runs)[MODELS], size_t curves) {
    double equal[COMPARE_MISSING + 1] = {0}, slowed[COMPARE_MISSING + 1] = {0}, files = 0;
    for (size_t i = 0; i < MODELS; i += curves) {
        files += compare_sweeps(&runs[0][i], &runs[1][i], curves, equal);
        compare_sweeps(&runs[0][i], &runs[2][i], curves, slowed);
    }
    double wrong = 1 - equal[COMPARE_SAME] / MODELS, found = slowed[COMPARE_SLOWER] / MODELS;
    char *what = text_format("The same, %zu to a file: false verdicts for each curve (and file); "
                             "slowdowns of 1.4x that are found",
                             curves);
    print_row(what,
              text_format("%.1f%% (%.0f%%); %.0f%%", 100 * wrong, 100 * files * curves / MODELS,
                          100 * found),
              "2%; 80%", wrong <= 0.02 && found >= 0.8);
    free(what);
}

/* Each model is swept twice as it is, and once slowed down. */
static void drifting(const struct host *host, uint64_t seed) {
    static struct sweep runs[3][MODELS];
    double covered = 0, close = 0, loss = 0, seconds[MODELS];
    for (size_t i = 0; i < MODELS; i++) {
        struct model model = population_draw(population_at(0), i % FAMILY_COUNT, &seed);
        model.drift = host->drift, model.drift_s = host->drift_s;
        model.process_spread = host->process_spread, model.drift_restarts = host->drift_restarts;
        runs[0][i] = swept(model, &seed);
        runs[1][i] = swept(model, &seed);
        const struct batch_stats *size = runs[0][i].recommendation.recommended,
                                 *again = runs[1][i].recommendation.recommended;
        double truth = model_throughput(&model, size->batch);
        covered += size->interval_low <= truth && truth <= size->interval_high;
        close += size->batch <= 2 * again->batch && again->batch <= 2 * size->batch;
        loss += sweep_loss(&runs[0][i], size) / MODELS;
        seconds[i] = sweep_seconds(&runs[0][i], false);
        model.base_ms *= 1.4;
        runs[2][i] = swept(model, &seed);
    }
    char *what = text_format("%s: 95%% intervals that cover the truth", host->name);
    print_row(what, text_format("%.0f%%", 100 * covered / MODELS), "90%", covered >= 0.9 * MODELS);
    free(what);
    print_row("The same: recommendations within a doubling; their mean loss",
              text_format("%.0f%%; %.1f%%", 100 * close / MODELS, 100 * loss), "90%; 3%",
              close >= 0.9 * MODELS && loss <= 0.03);
    print_verdicts(runs, 1);
    print_verdicts(runs, CURVES_IN_A_FILE);
    printf("The same: a curve's median sampling time\t%.1f s\t-\t-\n",
           stats_quantile(seconds, MODELS, 0.5));
    for (size_t i = 0; i < COUNT_OF(runs) * MODELS; i++)
        sweep_free(&runs[i / MODELS][i % MODELS]);
}

static void far_kernel(uint64_t seed) {
    size_t found = 0;
    for (size_t i = 0; i < MODELS; i++) {
        struct model model = population_draw(population_at(0), FAMILY_PLATEAU, &seed);
        model.knee = exp2(floor(draw_between(&seed, 0, 5)));
        model.step_from = model.knee * exp2(floor(draw_between(&seed, 4, 9)));
        model.step_factor = 1 / draw_between(&seed, 1.2, 1.6);
        model.base_ms *= draw_scale(&seed, 5, 99) / model_latency_ms(&model, model.step_from);
        struct sweep sweep = swept(model, &seed);
        found += sweep.recommendation.recommended->batch >= model.step_from;
        sweep_free(&sweep);
    }
    print_row("A kernel 20% to 60% faster, far up a plateau, where a call is under 100 ms: found",
              text_format("%zu of %d", found, MODELS), "all", found == MODELS);
}

struct models {
    struct model *at;
    size_t count, capacity;
};

/* A bend with a few percent of roughness, and now and then a dip or an early peak. */
static struct models generate_curves(uint64_t seed) {
    struct models models = {0};
    for (size_t i = 0; i < GENERATED_CURVES; i++) {
        struct model shape = {.base_ms = draw_scale(&seed, 1, 30)}, model = {0};
        shape.knee = draw_scale(&seed, 3, 64), shape.sharpness = draw_scale(&seed, 1, 4);
        if (i % 8 == 0)
            shape.dip_at = 128, shape.dip_factor = 1.1;
        if (i % 8 == 1)
            shape.step_from = 4 * shape.knee, shape.step_factor = 1.3;
        for (size_t j = 0; j < 9; j++)
            model.table_ms[j] = model_latency_ms(&shape, 1 << j) * draw_between(&seed, 0.99, 1.01);
        vec_push(&models, model);
    }
    return models;
}

static struct models read_curves(const char *path) {
    struct models models = {0};
    struct text text = {0};
    struct error error = {0};
    cJSON *document = file_read(path, SIZE_MAX, &text, &error) ? cJSON_Parse(text.data) : NULL;
    const cJSON *curve;
    cJSON_ArrayForEach (curve, json_get(document, "curves")) {
        struct model model = {0};
        const cJSON *ms = json_get(curve, "ms");
        for (int i = 0; i < cJSON_GetArraySize(ms) && i < MODEL_TABLE_SIZES; i++)
            model.table_ms[i] = cJSON_GetArrayItem(ms, i)->valuedouble;
        vec_push(&models, model);
    }
    cJSON_Delete(document);
    free(text.data);
    return models;
}

/* What lies past a curve's last size. */
enum ending {
    ENDING_STATED,
    ENDING_OOM,
    ENDING_LEVEL,
    ENDING_COUNT
};

struct costs {
    double sampling_s, sizes, visits, worst_loss;
};

static void add_costs(struct costs *costs, struct model model, enum ending ending,
                      const char *measure, const char *search) {
    int64_t last = 1;
    for (size_t i = 1; i < MODEL_TABLE_SIZES && model.table_ms[i] > 0; i++)
        last *= 2;
    model.capacity = ending == ENDING_OOM ? last : 0;
    struct sweep sweep = sweep_new(model, measure, search);
    if (ending == ENDING_STATED)
        sweep.settings.max_batch = last;
    sweep_run(&sweep);
    costs->sampling_s += sweep_seconds(&sweep, false);
    costs->visits += sweep.points.count;
    for (size_t i = 0; i < sweep.points.count; i++)
        costs->sizes += sweep.points.at[i]->role == ROLE_SEARCH;
    costs->worst_loss =
        fmax(costs->worst_loss, sweep_loss(&sweep, sweep.recommendation.recommended));
    sweep_free(&sweep);
}

static void gpu_curves(const struct models *models, const char *name, enum ending ending,
                       double compile_s, uint64_t seed) {
    static const char *const endings[] = {"a stated maximum", "no maximum but the memory",
                                          "no maximum"};
    struct costs ours = {0}, reference = {0};
    for (size_t i = 0; i < models->count * SWEEPS_OF_A_CURVE; i++) {
        struct model model = models->at[i % models->count];
        model.cold_excess = 2; /* a size's first call takes three times as long */
        model.noise = 0.01, model.compile_ms = 1000 * compile_s, model.seed = seed++;
        add_costs(&ours, model, ending, "auto", "auto");
        add_costs(&reference, model, ending, "num_steps", "saturation");
    }
    double time = ours.sampling_s / reference.sampling_s, sizes = ours.sizes / reference.sizes;
    double builds = ours.visits / reference.visits, loss = ours.worst_loss;
    double whole = (ours.sampling_s + compile_s * ours.visits) /
                   (reference.sampling_s + compile_s * reference.visits);
    char *what = text_format("%s with 1%% noise and %s: sampling time and distinct sizes against "
                             "the reference sweep; the recommendation's worst loss",
                             name, endings[ending]);
    if (compile_s > 0)
        print_row("The same, with 30 s to compile at each visit: builds (and device time) against "
                  "the reference sweep; the worst loss",
                  text_format("%.2f (%.2f); %.1f%%", builds, whole, 100 * loss), "2/3; 4%",
                  builds <= 2.0 / 3 && loss <= 0.04);
    else
        print_row(what, text_format("1/%.1f, %.2fx; %.1f%%", 1 / time, sizes, 100 * loss),
                  "1/5, 1.2x; 4%", time <= 0.2 && sizes <= 1.2 && loss <= 0.04);
    free(what);
}

static double verified_share(double overrun_rate, uint64_t seed) {
    double verified = 0;
    for (size_t i = 0; i < MODELS; i++) {
        struct model model = {.base_ms = 10, .noise = 0.01, .spike_min = 3, .spike_max = 3};
        model.spike_rate = overrun_rate, model.seed = seed++;
        struct sweep sweep = sweep_new(model, "auto", "auto");
        sweep.settings.max_batch = 1;
        sweep.settings.budget.latency_ms = 20;
        sweep_run(&sweep);
        verified += sweep.recommendation.budget_verified;
        sweep_free(&sweep);
    }
    return verified / MODELS;
}

int main(int argc, char **argv) {
    static const struct host hosts[] = {
        {"A simulated host whose speed drifts by 8%, with a memory of 2 s", 0.08, 2, 0, false},
        {"That drift, on its own in each process, and 3% between processes", 0.08, 2, 0.03, true},
        {"A drift of 8% with a memory of 10 s", 0.08, 10, 0, false},
        {"No drift, and 4% between processes", 0, 0, 0.04, false}};
    uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : POPULATION_SEED;
    const char *path = argc > 2 ? argv[2] : getenv("BATCHSWEEP_GPU_CURVES");
    struct models models = path ? read_curves(path) : generate_curves(seed);
    if (!models.count) {
        fprintf(stderr, "%s: cannot read any curve\n", path);
        return 2;
    }
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        drifting(&hosts[i], seed);
    far_kernel(seed);
    for (enum ending ending = 0; ending < ENDING_COUNT; ending++)
        for (int compile_s = 0; compile_s <= 30; compile_s += 30)
            gpu_curves(&models, path ? "The given GPU curves" : "Generated GPU curves", ending,
                       compile_s, seed);
    double wrongly = verified_share(0.02, seed);
    print_row("A size that breaks its budget in 2% of calls: called verified (in 0.2%; in 0.5%)",
              text_format("%.1f%% (%.0f%%; %.0f%%)", 100 * wrongly,
                          100 * verified_share(0.002, seed), 100 * verified_share(0.005, seed)),
              "2%", wrongly <= 0.02);
    free(models.at);
    return 0;
}
