/* What to deploy. A decision is one row of a report: a model or group, its row_label, a GPU count
 * and a device class. It ranks the curves that differ only in backend and in the competing axes.
 * The curves are borrowed, and must outlive the decisions. */
#ifndef BATCHSWEEP_ANALYSIS_DECISION_H
#define BATCHSWEEP_ANALYSIS_DECISION_H

#include "common/records/contest.h"
#include "common/util/text.h"
#include "coordinator/analysis/attributes.h"
#include "coordinator/analysis/current.h"
#include "coordinator/analysis/devices.h"

struct price {
    char *pattern; /* a class's name, or a shell pattern */
    double per_device_hour;
};

/* The budget and prices that a report's flags give. */
struct decision_options {
    struct budget budget;     /* a limit that is NAN is each curve's own */
    VEC(struct price) prices; /* of those that match a class, the last counts */
};

void decision_options_free(struct decision_options *options);

/* A curve with its recommendation under those options. A figure that is not known is NAN. */
struct rated_curve {
    const struct curve *curve;
    struct curve_attributes attributes;
    struct recommendation recommendation;
    struct budget budget;
    double per_device_hour;
    const struct rated_curve *baseline; /* NULL if there is none with a recommendation */
    double speedup;                     /* over the baseline, each at its recommended batch */
    double speedup_over_source;         /* the same, over the decision's source */
    double efficiency;                  /* its throughput over that of as many single GPUs */
    size_t model_order, row_order;      /* sort keys: where its model and row first appear */
};

struct decision {
    struct rated_curve *curves; /* in the spec's order of backends */
    size_t count;
    const struct rated_curve *winner, *runner_up; /* NULL without a recommendation */
    const struct rated_curve *source; /* the model as it is, on its plainest backend; may be NULL */
};

/* The first two lists are ordered by model, row_label, GPU count, class and device. */
struct decisions {
    VEC(struct decision) list;
    VEC(struct rated_curve) curves;
    struct strings classes;           /* by first appearance */
    VEC(struct rated_curve) replaced; /* older curves: listed, but they compete with nothing */
    /* The rest is for a report, and its caller may set it. */
    struct devices lost;
    const struct results *results; /* borrowed; they say what else differed between classes */
    const char *reference;         /* the one of the classes that the others are compared with */
};

/* Ignores curves that are not of kind `sweep`. */
void decisions_make(struct curve *const *curves, size_t count,
                    const struct decision_options *options, struct decisions *decisions);
void decisions_add_replaced(struct decisions *decisions, const struct curves *curves,
                            const struct decision_options *options);
void decisions_free(struct decisions *decisions);

/* A size, and the curve that has it. */
struct rated_size {
    const struct rated_curve *rated;
    const struct batch_stats *size;
};

/* If no size meets the budget, the one that comes closest; else both are NULL. */
struct rated_size decision_closest(const struct decision *decision);

static inline bool rated_curve_generates(const struct rated_curve *rated) {
    return rated->attributes.lengths.new_tokens > 0;
}

/* Whether both have the same model, row_label and GPU count, whatever their classes. */
bool rated_curve_same_workload(const struct rated_curve *a, const struct rated_curve *b);

/* Both must have a recommendation. */
struct contest rated_curve_contest(const struct rated_curve *a, const struct rated_curve *b);

/* The rates that follow from a point's latency. The bandwidths are in GB/s, as in nccl-tests. */
struct rates {
    double tflops, algorithm_bandwidth, bus_bandwidth, cost_per_million;
};

struct rates rated_curve_rates(const struct rated_curve *rated, const struct point *point,
                               double mean_ms);

#endif
