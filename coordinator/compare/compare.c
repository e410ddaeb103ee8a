#include "coordinator/compare/compare.h"

#include <math.h>

#include "coordinator/compare/compare_curve.h"
#include "coordinator/compare/compare_setup.h"
#include "coordinator/health/health.h"

const char *const compare_verdict_names[] = {"same",  "faster",  "slower", "broken",
                                             "added", "missing", NULL};

/* How far the healthy devices of a class lie from their peers. */
struct scatter {
    double sum_of_squares;
    size_t count;
};

/* What the canaries of both sides say about the cards. */
struct cards {
    struct health health[SIDE_COUNT];
    struct map slow[SIDE_COUNT]; /* by device */
    struct scatter *scatters;
    struct map by_class;
};

static void study_cards(const struct compare_input inputs[SIDE_COUNT], struct cards *cards) {
    size_t most = inputs[SIDE_BASE].results.devices.count + inputs[SIDE_NEW].results.devices.count;
    *cards = (struct cards){.scatters = memory_new(most, sizeof *cards->scatters)};
    for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        health_assess(&inputs[side].results, NULL, &cards->health[side]);
        for (size_t i = 0; i < cards->health[side].devices.count; i++) {
            struct device_health *card = &cards->health[side].devices.at[i];
            if (card->verdict == HEALTH_SLOW)
                map_put(&cards->slow[side], card->device->device, card);
            if (card->verdict != HEALTH_OK)
                continue;
            struct scatter *scatter = map_get(&cards->by_class, card->device->device_class);
            if (!scatter) {
                scatter = &cards->scatters[cards->by_class.count];
                map_put(&cards->by_class, card->device->device_class, scatter);
            }
            scatter->sum_of_squares += pow(log(card->slowdown), 2);
            scatter->count++;
        }
    }
}

static void cards_free(struct cards *cards) {
    for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        health_free(&cards->health[side]);
        map_free(&cards->slow[side]);
    }
    map_free(&cards->by_class);
    free(cards->scatters);
}

static void judge_pair(struct change *change, const struct cards *cards,
                       const struct compare_settings *settings) {
    const struct scatter *scatter =
        map_get(&cards->by_class, compare_subject(change)->device_class);
    double measured = scatter && scatter->count > 1
                          ? sqrt(scatter->sum_of_squares / (double)(scatter->count - 1))
                          : 0;
    compare_curve(change, settings, fmax(measured, settings->spread));
    for (enum compare_side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        const struct point *point = change->points[side];
        if (point && map_get(&cards->slow[side], point->device))
            compare_note(change, "%s ran on the slow device %s",
                         side == SIDE_BASE ? "the baseline" : "it", point->device);
    }
}

static struct change unjudged(const struct curve *base, const struct curve *now) {
    return (struct change){.curves = {base, now},
                           .verdict = base ? COMPARE_MISSING : COMPARE_ADDED,
                           .throughputs = {NAN, NAN},
                           .speedup = NAN,
                           .noise = NAN};
}

static struct map by_identity(const struct curves *curves) {
    struct map map = {0};
    for (size_t i = 0; i < curves->count; i++) {
        char *identity = curve_identity(curves->at[i]);
        map_put(&map, identity, curves->at[i]);
        free(identity);
    }
    return map;
}

static const struct curve *counterpart(const struct map *others, const struct curve *curve) {
    char *identity = curve_identity(curve);
    const struct curve *other = map_get(others, identity);
    free(identity);
    return other;
}

static void pair_curves(const struct curves *base, const struct curves *now,
                        struct comparison *comparison) {
    struct map in_base = by_identity(base), in_new = by_identity(now);
    for (size_t i = 0; i < base->count; i++)
        vec_push(&comparison->changes, unjudged(base->at[i], counterpart(&in_new, base->at[i])));
    for (size_t i = 0; i < now->count; i++)
        if (!counterpart(&in_base, now->at[i]))
            vec_push(&comparison->changes, unjudged(NULL, now->at[i]));
    map_free(&in_new);
    map_free(&in_base);
}

void compare_make(const struct compare_input inputs[SIDE_COUNT],
                  const struct compare_settings *settings, struct comparison *comparison) {
    *comparison = (struct comparison){0};
    pair_curves(&inputs[SIDE_BASE].curves, &inputs[SIDE_NEW].curves, comparison);
    struct cards cards;
    study_cards(inputs, &cards);
    for (size_t i = 0; i < comparison->changes.count; i++) {
        struct change *change = &comparison->changes.at[i];
        text_add(&change->note, "");
        if (change->curves[SIDE_BASE] && change->curves[SIDE_NEW])
            judge_pair(change, &cards, settings);
    }
    cards_free(&cards);
    compare_setups(inputs, comparison);
    const struct results *base = &inputs[SIDE_BASE].results;
    for (size_t i = 0; i < base->runs.count && !comparison->shared_run; i++)
        comparison->shared_run =
            results_find(&inputs[SIDE_NEW].results, &run_type, base->runs.at[i]->id);
}

void compare_free(struct comparison *comparison) {
    for (size_t i = 0; i < comparison->changes.count; i++)
        free(comparison->changes.at[i].note.data);
    for (size_t i = 0; i < comparison->differences.count; i++)
        compare_difference_free(&comparison->differences.at[i]);
    free(comparison->changes.at);
    free(comparison->differences.at);
}
