#include "coordinator/analysis/finalize.h"

#include <math.h>

#include "common/records/recommend.h"
#include "common/util/text.h"
#include "coordinator/analysis/outputs.h"

struct entry {
    struct curve_attributes attributes;
    struct reference reference;
    struct entry *next; /* of those that compute the same and can be a reference */
};

/* Whether `a` is the better baseline for the curve. */
static bool outranks(const struct reference *a, const struct reference *b,
                     const struct curve *curve) {
    enum {
        CRITERIA = 7
    };
    double ranks[2][CRITERIA];
    for (size_t i = 0; i < 2; i++) {
        const struct reference *other = i ? b : a;
        enum baseline_priority priority =
            attributes_baseline_priority(other->curve, curve->baseline);
        bool foreign = !text_equal(other->curve->device_class, curve->device_class);
        bool by_order = priority == BASELINE_BY_ORDER;
        double rank[CRITERIA] = {
            priority,
            by_order && foreign, /* each class has its own first backend */
            by_order ? (double)other->curve->backend_order : 0,
            other->attributes->precision->rank,
            (double)other->curve->gpus,
            foreign,
            -fmax(other->curve->planned, 0),
        };
        memcpy(ranks[i], rank, sizeof rank);
    }
    for (size_t i = 0; i < CRITERIA; i++)
        if (ranks[0][i] != ranks[1][i])
            return ranks[0][i] < ranks[1][i];
    return strcmp(a->curve->id, b->curve->id) < 0;
}

/* `known` keeps the answers, since thousands of devices may each have a curve of one model. */
static const struct reference *find_baseline(const struct entry *entry, const struct map *alike,
                                             struct map *known) {
    const struct curve *curve = entry->reference.curve;
    const char *computation = entry->attributes.computation.hex;
    char *key = text_format("%s%s\x1f%s", computation, curve->device_class, curve->baseline);
    struct reference *best = map_get(known, key);
    if (!best) {
        for (struct entry *other = map_get(alike, computation); other; other = other->next)
            if (!best || outranks(&other->reference, best, curve))
                best = &other->reference;
        map_put(known, key, best);
    }
    free(key);
    return best;
}

/* An all-reduce's sums depend on the size of its gang, and a canary is no model of the user's. */
static bool stands_alone(const struct entry *entry) {
    return entry->attributes.moves_bytes || entry->reference.curve->kind != CURVE_SWEEP;
}

static void check_all_outputs(struct results *results) {
    size_t count = results->curves.count;
    struct entry *entries = memory_new(count, sizeof *entries);
    struct map alike = {0}, known = {0};
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = &entries[i];
        entry->attributes = attributes_of(results->curves.at[i]);
        entry->reference = outputs_reference(results->curves.at[i], &entry->attributes);
        if (!stands_alone(entry) && entry->reference.points[ITEM_FIRST]) {
            entry->next = map_get(&alike, entry->attributes.computation.hex);
            map_put(&alike, entry->attributes.computation.hex, entry);
        }
    }
    for (size_t i = 0; i < count; i++)
        outputs_check(results->curves.at[i], &entries[i].reference,
                      stands_alone(&entries[i]) ? NULL
                                                : find_baseline(&entries[i], &alike, &known));
    for (size_t i = 0; i < count; i++)
        attributes_free(&entries[i].attributes);
    map_free(&known);
    map_free(&alike);
    free(entries);
}

static void answer(struct curve *curve) {
    struct recommendation recommendation = {0};
    recommend(&curve->points, curve->latency_budget_ms, &recommendation);
    curve->best_batch = recommendation.best ? recommendation.best->batch : 0;
    curve->best_throughput = recommendation.best ? recommendation.best->throughput : NAN;
    curve->recommended_batch = recommendation.recommended ? recommendation.recommended->batch : 0;
    curve->budget_verified = recommendation.budget_verified;
    curve->max_batch = recommendation.max_batch;
    if (curve->status != CURVE_PARTIAL)
        curve->status = recommendation.best ? CURVE_COMPLETE : CURVE_FAILED;
    recommendation_free(&recommendation);
}

void finalize_results(struct results *results) {
    check_all_outputs(results);
    for (size_t i = 0; i < results->curves.count; i++)
        answer(results->curves.at[i]);
}

void finalize_curve_outputs(struct curve *curve) {
    struct curve_attributes attributes = attributes_of(curve);
    struct reference own = outputs_reference(curve, &attributes);
    outputs_check(curve, &own, NULL);
    attributes_free(&attributes);
}
