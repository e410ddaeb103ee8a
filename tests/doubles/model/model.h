/* A double of a model on a device: a known true curve, and seeded samples that scatter around it.
 * A field that is 0 turns its feature off. */
#ifndef BATCHSWEEP_DOUBLES_MODEL_H
#define BATCHSWEEP_DOUBLES_MODEL_H

#include "common/records/records.h"
#include "common/records/strategy.h"

enum {
    MODEL_TABLE_SIZES = 12
};

struct model {
    double base_ms;   /* at batch 1 */
    double knee;      /* the batch from which latency grows in proportion; 0 for a flat line */
    double sharpness; /* of that bend: 1 is a fixed cost plus a cost per item, 50 a corner */
    double step_from,
        step_factor;           /* from this batch on, latency is multiplied: a cliff or a kernel */
    double dip_at, dip_factor; /* the same for one size */
    int64_t capacity;          /* the largest batch that fits */
    double noise, correlation; /* a sample's relative deviation, and that of neighbours */
    double spike_rate, spike_min, spike_max; /* their share of the samples, and their factors */
    double cold_excess;                      /* of the first call of each point, relative */
    double cold_decay;     /* calls in which it falls to 1/e; 0 if only the first call is slow */
    bool cold_is_fixed;    /* the excess is relative to base_ms, whatever the batch */
    double drift, drift_s; /* the device's speed wanders by this deviation, over this time */
    bool drift_restarts;   /* each process drifts on its own */
    double process_spread; /* the deviation of a process's speed */
    double compile_ms;     /* at each visit of a size */
    double table_ms[MODEL_TABLE_SIZES]; /* at batch 1, 2, 4...; replaces the bend, up to a 0 */
    int64_t new_tokens;                 /* makes it a generation */
    double prefill_ms; /* for each item: the part of the latency before the first token */
    /* These change as it is used. */
    double wandered, process; /* in deviations */
    double now_s;
    uint64_t seed;
};

/* Seeded draws: even, even in the logarithm, and standard normal. */
double draw_between(uint64_t *seed, double low, double high);
double draw_scale(uint64_t *seed, double low, double high);
double draw_normal(uint64_t *seed);

double model_latency_ms(const struct model *model, int64_t batch);
double model_throughput(const struct model *model, int64_t batch);

/* A strategy of a list by name, with its defaults. */
struct strategy_choice strategy_named(strategy_list *list, const char *name);

/* Starts a new probe process. */
void model_restart(struct model *model);

/* Measures a point as a worker does, on a device that takes `slowdown` times as long. The caller
 * frees it with record_free. */
struct point *model_measure(struct model *model, const struct strategy_choice *measure,
                            int64_t batch, const struct goal *goal, double slowdown);

#endif
