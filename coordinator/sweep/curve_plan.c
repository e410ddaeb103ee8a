#include "coordinator/sweep/curve_plan.h"

#include "common/records/variant.h"

/* A max_batch_size above this means "as far as it goes": the largest size is not expected to run.
 */
enum {
    MAX_REALISTIC_BATCH = 1 << 16
};

bool curve_plan_is_linked(const struct curve_plan *planned) {
    struct variant variant = variant_parse(planned->curve->variant);
    char *parallel = variant_cell(&variant, VARIANT_PARALLEL);
    bool linked = text_equal(parallel, "tensor") || model_kinds[planned->model->kind].linked;
    free(parallel);
    variant_free(&variant);
    return linked;
}

int64_t curve_plan_min_batch(const struct curve_plan *planned) {
    return planned->curve->gpus == 1 || curve_plan_is_linked(planned) ? 1 : planned->curve->gpus;
}

static int64_t smallest_batch(const struct search_settings *search) {
    for (size_t i = 0; i < search->batch_size_count; i++)
        if (search->batch_sizes[i] >= search->min_batch)
            return search->batch_sizes[i];
    return search->min_batch;
}

struct curve_settings curve_plan_settings(struct curve_plan *planned) {
    const struct spec_model *model = planned->model;
    struct search_settings search = {.choice = model->search,
                                     .batch_sizes = model->batch_sizes.at,
                                     .batch_size_count = model->batch_sizes.count,
                                     .min_batch = curve_plan_min_batch(planned),
                                     .max_batch = model->max_batch_size,
                                     .latency_budget_ms = model->latency_budget_ms,
                                     .on_gpu = planned->on_gpu,
                                     .follows_goals =
                                         text_equal(model->measure.schema->name, "auto")};
    planned->only_batch = planned->curve->fixed_batch;
    if (planned->smoke || planned->need == NEED_VERIFYING) {
        search.choice = (struct strategy_choice){.schema = strategy_find(search_schema_at, "all")};
        planned->only_batch = planned->only_batch ? planned->only_batch : smallest_batch(&search);
    }
    if (planned->only_batch) {
        search.batch_sizes = &planned->only_batch;
        search.batch_size_count = 1;
        search.max_batch = planned->only_batch;
    }
    return (struct curve_settings){.search = search,
                                   .device_class = planned->device_class,
                                   .worker = planned->worker,
                                   .gang = (size_t)planned->curve->gpus,
                                   .large_first = model->batch_sizes.count ||
                                                  model->max_batch_size <= MAX_REALISTIC_BATCH,
                                   .owner = planned};
}

bool curve_plan_is_unsupported(const struct curve_plan *planned, const struct point *point) {
    return point->flags & FLAG_UNSUPPORTED && point->flags & FLAG_AT_LOAD &&
           !planned->model->backends_named;
}
