#include "tests/doubles/model/model.h"

#include <math.h>
#include <string.h>

#include "worker/stop/stop.h"

double draw_between(uint64_t *seed, double low, double high) {
    uint64_t z = *seed += UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
    return low + (high - low) * ((z ^ (z >> 31)) >> 11) * 0x1p-53;
}

double draw_scale(uint64_t *seed, double low, double high) {
    return exp(draw_between(seed, log(low), log(high)));
}

double draw_normal(uint64_t *seed) {
    double radius = sqrt(-2 * log(1 - draw_between(seed, 0, 1)));
    return radius * cos(draw_between(seed, 0, 2 * M_PI));
}

static double bend(const struct model *model, double batch) {
    double larger = fmax(batch, model->knee), smaller = fmin(batch, model->knee);
    if (smaller <= 0)
        return batch;
    return larger * pow(1 + pow(smaller / larger, model->sharpness), 1 / model->sharpness);
}

/* Linear between the table's sizes, and in proportion past the last. */
static double look_up(const double *table_ms, double batch) {
    size_t i = 0;
    for (; i + 1 < MODEL_TABLE_SIZES && table_ms[i + 1] > 0; i++)
        if (batch < exp2(i + 1.0))
            return table_ms[i] + (table_ms[i + 1] - table_ms[i]) * (batch / exp2(i) - 1);
    return table_ms[i] * batch / exp2(i);
}

double model_latency_ms(const struct model *model, int64_t batch) {
    double ms = model->table_ms[0] > 0 ? look_up(model->table_ms, batch)
                                       : model->base_ms * bend(model, batch) / bend(model, 1);
    if (model->step_from > 0 && batch >= model->step_from)
        ms *= model->step_factor;
    return batch == model->dip_at ? ms * model->dip_factor : ms;
}

double model_throughput(const struct model *model, int64_t batch) {
    return 1000.0 * batch / model_latency_ms(model, batch);
}

struct strategy_choice strategy_named(strategy_list *list, const char *name) {
    struct strategy_choice choice = {0};
    for (size_t i = 0; list(i); i++)
        if (strcmp(list(i)->name, name) == 0)
            choice.schema = list(i);
    if (!choice.schema)
        abort();
    for (size_t i = 0; i < STRATEGY_MAX_PARAMS; i++)
        choice.values[i] = choice.schema->params[i].fallback;
    return choice;
}

void model_restart(struct model *model) {
    if (model->process_spread > 0)
        model->process = draw_normal(&model->seed);
    if (model->drift > 0 && (model->drift_restarts || model->now_s == 0))
        model->wandered = draw_normal(&model->seed);
}

static void pass_time(struct model *model, double ms) {
    model->now_s += ms / 1000;
    if (model->drift <= 0)
        return;
    double stays = exp(-ms / 1000 / model->drift_s);
    model->wandered = stays * model->wandered + sqrt(1 - stays * stays) * draw_normal(&model->seed);
}

/* `deviation` carries the noise from one call to the next. */
static double draw_sample(struct model *model, double true_ms, size_t call, double *deviation) {
    double kept = call ? model->correlation : 0;
    *deviation = kept * *deviation + sqrt(1 - kept * kept) * draw_normal(&model->seed);
    double cold_share = model->cold_decay > 0 ? exp(-(double)call / model->cold_decay) : call == 0;
    double ms = true_ms +
                model->cold_excess * cold_share * (model->cold_is_fixed ? model->base_ms : true_ms);
    ms *= fmax(1 + model->noise * *deviation, 0.1);
    pass_time(model, ms);
    ms *= exp(model->drift * model->wandered + model->process_spread * model->process);
    if (draw_between(&model->seed, 0, 1) < model->spike_rate)
        ms *= draw_scale(&model->seed, model->spike_min, model->spike_max);
    return ms;
}

struct point *model_measure(struct model *model, const struct strategy_choice *measure,
                            int64_t batch, const struct goal *goal, double slowdown) {
    struct point *point = record_new(&point_type);
    point->batch = batch;
    point->new_tokens = model->new_tokens;
    point->elapsed_s = 0;
    point->started = model->now_s;
    if (model->capacity && batch > model->capacity) {
        point->status = POINT_OOM;
        return point;
    }
    if (model->compile_ms > 0)
        pass_time(model, point->compile_ms = model->compile_ms);
    if (goal->min_seconds > 0)
        point->flags |= FLAG_SUSTAINED;
    double true_ms = model_latency_ms(model, batch) * slowdown, deviation = 0;
    for (size_t more; (more = stop_decide(measure, goal, point));)
        while (more-- > 0) {
            double ms = draw_sample(model, true_ms, point->samples.count, &deviation);
            vec_push(&point->samples, ms);
            if (model->new_tokens)
                vec_push(&point->first_token_samples,
                         ms * model->prefill_ms * batch / model_latency_ms(model, batch));
            point->elapsed_s += ms / 1000;
        }
    return point;
}
