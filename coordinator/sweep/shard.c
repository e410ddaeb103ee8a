#include "coordinator/sweep/shard.h"

#include "common/util/sort.h"

/* A group, or a model outside any. */
struct bundle {
    size_t first_model;
    int64_t weight;
};

static size_t first_of_bundle(const struct spec_models *models, size_t model) {
    return models->at[model].group ? models->at[model].group_source : model;
}

static int64_t weight_of(const struct spec_model *model) {
    int64_t devices = 0;
    for (size_t i = 0; i < model->gpus.count; i++)
        devices += model->gpus.at[i];
    return devices * (int64_t)model->curves.count;
}

static int heaviest_first(const void *left, const void *right) {
    const struct bundle *a = left, *b = right;
    return a->weight != b->weight ? ORDER(b->weight, a->weight)
                                  : ORDER(a->first_model, b->first_model);
}

/* Each bundle in turn goes to the part that has the fewest curves so far. */
int64_t *shard_deal(int64_t count, const struct spec_models *models) {
    size_t parts = count ? (size_t)count : 1;
    struct bundle *bundles = memory_new(models->count, sizeof *bundles);
    int64_t *loads = memory_new(parts, sizeof *loads);
    int64_t *owners = memory_new(models->count, sizeof *owners);
    for (size_t i = 0; i < models->count; i++) {
        bundles[i].first_model = i;
        bundles[first_of_bundle(models, i)].weight += weight_of(&models->at[i]);
    }
    qsort(bundles, models->count, sizeof *bundles, heaviest_first);
    for (size_t i = 0; i < models->count; i++) {
        size_t lightest = 0;
        for (size_t part = 1; part < parts; part++)
            if (loads[part] < loads[lightest])
                lightest = part;
        loads[lightest] += bundles[i].weight;
        owners[bundles[i].first_model] = (int64_t)lightest;
    }
    for (size_t i = 0; i < models->count; i++)
        owners[i] = owners[first_of_bundle(models, i)];
    free(loads);
    free(bundles);
    return owners;
}
