/* `auto` on simulated generations of 1 to 10 s at batch 1, beside the same curves swept as if they
 * were forward passes. */
#include <stdio.h>

#include "common/records/stats.h"
#include "tests/bench/auto/population.h"
#include "tests/doubles/model/sweep.h"

enum {
    MODELS = 1000,
    NEW_TOKENS = 128
};

/* The prompts take a fifth to four fifths of what an item adds to the latency. */
static struct model draw_model(uint64_t *seed, double drift) {
    struct model model = {.sharpness = 1, .new_tokens = NEW_TOKENS, .drift = drift, .drift_s = 20};
    model.base_ms = draw_scale(seed, 1000, 10000);
    model.knee = draw_scale(seed, 4, 256);
    model.prefill_ms = draw_between(seed, 0.2, 0.8) * model.base_ms / (model.knee + 1);
    model.capacity = (int64_t)(model.knee * draw_scale(seed, 2, 256));
    model.noise = draw_scale(seed, 0.003, 0.03);
    model.cold_excess = draw_between(seed, 0, 1) < 0.3 ? draw_between(seed, 0.05, 0.5) : 0;
    model.seed = *seed;
    return model;
}

static double tpot_ms_at(const struct model *model, int64_t batch) {
    return tokens_tpot_ms(model_latency_ms(model, batch), model->prefill_ms * (double)batch,
                          NEW_TOKENS);
}

struct totals {
    double seconds, samples, sizes, broken, losses[MODELS];
};

/* With a budget, the best size is the largest whose p99 truly keeps it. */
static void add_sweep(struct model model, double tpot_budget_ms, size_t index,
                      struct totals *totals) {
    struct sweep sweep = sweep_new(model, "auto", "auto");
    sweep.settings.budget.tpot_ms = tpot_budget_ms;
    sweep_run(&sweep);
    const struct batch_stats *chosen = sweep.recommendation.recommended;
    totals->seconds += sweep_seconds(&sweep, false);
    totals->sizes += (double)sweep.recommendation.sizes.count;
    for (size_t i = 0; i < sweep.points.count; i++)
        totals->samples += (double)sweep.points.at[i]->samples.count;
    totals->losses[index] = sweep_loss(&sweep, chosen);
    if (chosen && tpot_budget_ms > 0) {
        double tail = 1 + 2.326 * hypot(model.noise, model.drift);
        int64_t best = 1;
        while (best < model.capacity && tpot_ms_at(&model, best + 1) * tail <= tpot_budget_ms)
            best++;
        totals->losses[index] =
            1 - model_throughput(&model, chosen->batch) / model_throughput(&model, best);
        totals->broken += tpot_ms_at(&model, chosen->batch) > tpot_budget_ms;
    }
    sweep_free(&sweep);
}

static void print_figures(const char *what, struct totals *totals) {
    printf(
        "%s: samples a size; throughput lost (median; 95th percentile)\t%.1f; %.1f%%; %.1f%%\t\t\n",
        what, totals->samples / totals->sizes, 100 * stats_quantile(totals->losses, MODELS, 0.5),
        100 * stats_quantile(totals->losses, MODELS, 0.95));
}

static void measure(const char *host, double drift) {
    struct totals generations = {0}, passes = {0}, budgeted = {0};
    uint64_t seed = POPULATION_SEED;
    for (size_t i = 0; i < MODELS; i++) {
        struct model model = draw_model(&seed, drift);
        add_sweep(model, NAN, i, &generations);
        add_sweep(model, tpot_ms_at(&model, 1) * draw_scale(&seed, 1.3, 4), i, &budgeted);
        model.new_tokens = 0;
        add_sweep(model, NAN, i, &passes);
    }
    printf("%s: device time, over that of the rules for forward passes\t%.2fx\t\t\n", host,
           generations.seconds / passes.seconds);
    print_figures("The rules for generations", &generations);
    print_figures("The rules for forward passes", &passes);
    print_figures("With a TPOT budget", &budgeted);
    printf("With a TPOT budget: answers whose true mean breaks it\t%.1f%%\t\t\n",
           100 * budgeted.broken / MODELS);
}

int main(void) {
    measure("Generations on a quiet host", 0);
    measure("Generations on a host that drifts by 5%", 0.05);
    return 0;
}
