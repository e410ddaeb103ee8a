#include "tests/bench/auto/population.h"

#include <math.h>

const char *const family_names[FAMILY_COUNT] = {"plateau",    "flat line",     "cache cliff",
                                                "single dip", "faster kernel", "early oom"};

// clang-format off
static const struct population populations[] = {
    {.name = "mixed", .knee = {2, 256}, .sharpness = {0.5, 16},
     .kernel_gain = {1.06, 2}, .loss = {1.08, 2}, .spiky_share = 0.5, .spike_rate = {0.005, 0.04},
     .slow_call_share = 0.4, .decay_share = 0.25, .fixed_cold_share = 0.25,
     .slow_call = {0.5, 9}, .decay_excess = {0.3, 3}, .decay_calls = {0.7, 4}},
    {.name = "slow bends", .knee = {2, 128}, .sharpness = {1, 1},
     .kernel_gain = {1.1, 1.6}, .loss = {1.15, 2}, .spiky_share = 0.4, .spike_rate = {0.01, 0.03},
     .slow_call_share = 0.5, .decay_share = 0.15,
     .slow_call = {1, 7}, .decay_excess = {0.5, 2}, .decay_calls = {0.7, 3}},
    {.name = "corners, high noise", .knee = {4, 128}, .sharpness = {50, 50}, .even_noise = true,
     .kernel_gain = {1.08, 1.6}, .loss = {1.1, 2}, .spiky_share = 0.4, .spike_rate = {0.01, 0.03},
     .slow_call_share = 0.5, .decay_share = 0.15,
     .slow_call = {1, 7}, .decay_excess = {0.5, 2}, .decay_calls = {0.7, 3}},
    {.name = "round bends, many spikes", .knee = {8, 1024}, .sharpness = {1.5, 3},
     .even_noise = true, .kernel_gain = {1.05, 1.3}, .loss = {1.05, 1.5},
     .spiky_share = 1, .spike_rate = {0.02, 0.06},
     .slow_call_share = 0.3, .decay_share = 0.1, .fixed_cold_share = 0.5,
     .slow_call = {2, 30}, .decay_excess = {0.2, 1}, .decay_calls = {2, 6}},
    {.name = "always cold", .knee = {1.5, 64}, .sharpness = {0.7, 6},
     .kernel_gain = {1.15, 3}, .loss = {1.2, 3}, .spiky_share = 0.3, .spike_rate = {0.01, 0.02},
     .slow_call_share = 0.5, .decay_share = 0.5,
     .slow_call = {0.2, 4}, .decay_excess = {0.2, 1.5}, .decay_calls = {1, 5}},
    {.name = "correlated noise", .knee = {3, 300}, .sharpness = {0.7, 8},
     .correlation = 0.4, .kernel_gain = {1.1, 1.8}, .loss = {1.1, 1.8},
     .spiky_share = 0.3, .spike_rate = {0.005, 0.02}, .slow_call_share = 0.6, .slow_call = {1, 5}},
    /* No constant of `auto` was chosen with the next two in view. Keep it so. */
    {.name = "held out: early knees", .knee = {1.5, 48}, .sharpness = {0.8, 30},
     .kernel_gain = {1.2, 1.6}, .loss = {1.1, 1.6}, .spiky_share = 0.6, .spike_rate = {0.01, 0.03},
     .slow_call_share = 0.6, .decay_share = 0.1, .fixed_cold_share = 0.3,
     .slow_call = {0.5, 5}, .decay_excess = {0.3, 1}, .decay_calls = {1, 3}},
    {.name = "held out: late knees", .knee = {16, 512}, .sharpness = {1.2, 5}, .correlation = 0.2,
     .kernel_gain = {1.1, 1.5}, .loss = {1.1, 2.5}, .spiky_share = 0.3, .spike_rate = {0.005, 0.05},
     .slow_call_share = 0.4, .decay_share = 0.2,
     .slow_call = {1, 3}, .decay_excess = {0.5, 2}, .decay_calls = {0.7, 2}},
};
// clang-format on

const struct population *population_at(size_t index) {
    return index < COUNT_OF(populations) ? &populations[index] : NULL;
}

static double draw_in(uint64_t *seed, struct range range) {
    return draw_scale(seed, range.low, range.high);
}

static bool draw_chance(uint64_t *seed, double chance) {
    return draw_between(seed, 0, 1) < chance;
}

static void draw_shape(const struct population *population, enum family family, uint64_t *seed,
                       struct model *model) {
    model->knee = family == FAMILY_FLAT ? 0 : draw_in(seed, population->knee);
    /* A range that starts below 1 makes the plain fixed cost plus cost per item common. */
    model->sharpness = fmax(draw_in(seed, population->sharpness), 1);
    if (family == FAMILY_CLIFF) {
        model->step_from = model->knee * draw_scale(seed, 1, 16);
        model->step_factor = draw_in(seed, population->loss);
    } else if (family == FAMILY_DIP) {
        model->dip_at = exp2(fmax(round(log2(model->knee * draw_scale(seed, 0.125, 8))), 1));
        model->dip_factor = draw_scale(seed, 1.2, 3);
    } else if (family == FAMILY_KERNEL) {
        model->knee = exp2(round(log2(model->knee)));
        model->step_from = model->knee * exp2(floor(draw_between(seed, 1, 4)));
        model->step_factor = 1 / draw_in(seed, population->kernel_gain);
    } else if (family == FAMILY_EARLY_OOM) {
        model->capacity = (int64_t)ceil(model->knee * draw_scale(seed, 0.25, 4));
    }
}

static void draw_disturbances(const struct population *population, uint64_t *seed,
                              struct model *model) {
    model->noise = (population->even_noise ? draw_between : draw_scale)(seed, 0.003, 0.06);
    model->correlation = population->correlation;
    if (draw_chance(seed, population->spiky_share))
        model->spike_rate = draw_in(seed, population->spike_rate);
    double start = draw_between(seed, 0, 1);
    if (start < population->slow_call_share) {
        model->cold_excess = draw_in(seed, population->slow_call);
    } else if (start < population->slow_call_share + population->decay_share) {
        model->cold_excess = draw_in(seed, population->decay_excess);
        model->cold_decay = draw_in(seed, population->decay_calls);
    }
    model->cold_is_fixed = draw_chance(seed, population->fixed_cold_share);
}

struct model population_draw(const struct population *population, enum family family,
                             uint64_t *seed) {
    struct model model = {.base_ms = draw_scale(seed, 1, 50), .spike_min = 2, .spike_max = 20};
    draw_shape(population, family, seed, &model);
    draw_disturbances(population, seed, &model);
    model.seed = (uint64_t)draw_between(seed, 0, 0x1p53);
    return model;
}
