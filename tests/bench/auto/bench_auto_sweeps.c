/* Device time and accuracy of auto + auto against num_steps + saturation, on one worker, for
 * simulated models whose true curves are known. */
#include <math.h>
#include <stdio.h>

#include "tests/bench/auto/population.h"
#include "tests/doubles/model/sweep.h"

enum {
    SEEDS = 5,
    MODELS_PER_SEED = 120
};

/* A loss is the share of the best power of two's true throughput that a choice gives up. */
struct tally {
    double models, seconds, sustained_seconds;
    double loads, visits;
    double best_loss, worst_best_loss, recommended_loss, worst_recommended_loss;
};

struct comparison {
    struct tally automatic, reference;
};

/* The choice is judged before the sustained run, which would otherwise improve it for free. */
static struct tally run_sweep(struct model model, const char *measure, const char *search) {
    struct sweep sweep = sweep_new(model, measure, search);
    sweep_run(&sweep);
    struct tally tally = {.models = 1, .seconds = sweep_seconds(&sweep, false)};
    tally.best_loss = tally.worst_best_loss = sweep_loss(&sweep, sweep.recommendation.best);
    tally.recommended_loss = tally.worst_recommended_loss =
        sweep_loss(&sweep, sweep.recommendation.recommended);
    tally.visits = sweep.points.count;
    for (size_t i = 0; i < sweep.points.count; i++)
        tally.loads += (sweep.points.at[i]->flags & FLAG_FRESH) != 0;
    sweep.settings.on_gpu = true;
    sweep_run(&sweep);
    tally.sustained_seconds =
        sweep_seconds(&sweep, true) + sweep_seconds(&sweep, false) - tally.seconds;
    sweep_free(&sweep);
    return tally;
}

static void add_tally(struct tally *sum, const struct tally *part) {
    sum->models += part->models;
    sum->seconds += part->seconds;
    sum->loads += part->loads;
    sum->visits += part->visits;
    sum->sustained_seconds += part->sustained_seconds;
    sum->best_loss += part->best_loss;
    sum->recommended_loss += part->recommended_loss;
    sum->worst_best_loss = fmax(sum->worst_best_loss, part->worst_best_loss);
    sum->worst_recommended_loss = fmax(sum->worst_recommended_loss, part->worst_recommended_loss);
}

static void add(struct comparison *sum, const struct comparison *part) {
    add_tally(&sum->automatic, &part->automatic);
    add_tally(&sum->reference, &part->reference);
}

static double time_ratio(const struct comparison *comparison) {
    return comparison->automatic.seconds / comparison->reference.seconds;
}

static void print_details(const char *name, const struct comparison *comparison) {
    const struct tally *a = &comparison->automatic, *r = &comparison->reference;
    fprintf(stderr,
            "  %-14s time 1/%-4.1f  best_batch loses %.2f%%, at worst %.1f%%  recommended %.2f%%, "
            "%.1f%%  (the reference's best_batch: %.2f%%, %.1f%%)\n",
            name, 1 / time_ratio(comparison), 100 * a->best_loss / a->models,
            100 * a->worst_best_loss, 100 * a->recommended_loss / a->models,
            100 * a->worst_recommended_loss, 100 * r->best_loss / r->models,
            100 * r->worst_best_loss);
}

static void print_loss(const char *what, double loss, double limit) {
    printf("auto: %s\t%.2f%%\tat most %g%%\t%s\n", what, 100 * loss, 100 * limit,
           loss <= limit ? "met" : "missed");
}

/* With a second for each load, and a tenth of one to prepare each visit. */
static double whole_seconds(const struct tally *tally) {
    return tally->seconds + tally->loads + tally->visits / 10;
}

static void print_whole_time(const char *name, const struct comparison *total) {
    printf("auto: %s: device time with loading and preparing\t1/%.1f\t-\t-\n", name,
           whole_seconds(&total->reference) / whole_seconds(&total->automatic));
}

static void print_main(const struct comparison *total, const struct comparison *families) {
    const struct tally *tally = &total->automatic;
    printf("auto: sampling time against num_steps + saturation, %.0f simulated models\t1/%.1f\t"
           "at most 1/5\t%s\n",
           tally->models, 1 / time_ratio(total), time_ratio(total) <= 0.2 ? "met" : "missed");
    print_loss("best_batch's mean loss", tally->best_loss / tally->models, 0.005);
    print_loss("best_batch's worst loss", tally->worst_best_loss, 0.05);
    print_loss("recommended_batch's worst loss", tally->worst_recommended_loss, 0.07);
    for (size_t i = 0; i < FAMILY_COUNT; i++)
        printf("auto: %s: time, mean loss, worst loss\t1/%.1f, %.2f%%, %.1f%%\t-\t-\n",
               family_names[i], 1 / time_ratio(&families[i]),
               100 * families[i].automatic.best_loss / families[i].automatic.models,
               100 * families[i].automatic.worst_best_loss);
    printf("auto: a GPU's sustained run, on top\t%.1f s a curve, %.1f%% of the reference's "
           "time\t-\t-\n",
           tally->sustained_seconds / tally->models,
           100 * tally->sustained_seconds / total->reference.seconds);
}

static void print_other(const struct population *population, const struct comparison *total) {
    const struct tally *tally = &total->automatic;
    double mean_loss = tally->best_loss / tally->models;
    bool met = time_ratio(total) <= 0.2 && mean_loss <= 0.005 && tally->worst_best_loss <= 0.05 &&
               tally->worst_recommended_loss <= 0.07;
    printf("auto: %s: time, mean loss, worst losses\t1/%.1f, %.2f%%, %.1f%%, %.1f%%\t"
           "1/5, 0.5%%, 5%%, 7%%\t%s\n",
           population->name, 1 / time_ratio(total), 100 * mean_loss, 100 * tally->worst_best_loss,
           100 * tally->worst_recommended_loss, met ? "met" : "missed");
}

static void run_population(size_t index, uint64_t first_seed) {
    const struct population *population = population_at(index);
    struct comparison total = {0}, families[FAMILY_COUNT] = {0};
    fprintf(stderr, "%s\n", population->name);
    for (size_t round = 0; round < SEEDS; round++) {
        uint64_t seed = first_seed + index * SEEDS + round;
        struct comparison seeded = {0};
        for (size_t i = 0; i < MODELS_PER_SEED; i++) {
            struct model model = population_draw(population, i % FAMILY_COUNT, &seed);
            struct comparison comparison = {run_sweep(model, "auto", "auto"),
                                            run_sweep(model, "num_steps", "saturation")};
            add(&seeded, &comparison);
            add(&families[i % FAMILY_COUNT], &comparison);
        }
        print_details("one seed", &seeded);
        add(&total, &seeded);
    }
    for (size_t i = 0; i < FAMILY_COUNT; i++)
        print_details(family_names[i], &families[i]);
    if (index == 0)
        print_main(&total, families);
    else
        print_other(population, &total);
    print_whole_time(population->name, &total);
}

/* The argument is the first seed. */
int main(int argc, char **argv) {
    for (size_t i = 0; population_at(i); i++)
        run_population(i, argc > 1 ? strtoull(argv[1], NULL, 10) : POPULATION_SEED);
    return 0;
}
