/* The hardware verdict: each device class against a reference class.
 *
 * A workload is a model or group, with its row_label and GPU count. A class's score on one is its
 * decision's winner, at that curve's recommended batch. A workload is common if every class has
 * finished it with a winner. Only those enter the means, so that all classes are judged on the same
 * work, and the ratio between two classes does not depend on the reference. A mean is taken over
 * each model's workloads first, so that a model with many variants weighs no more than another. */
#ifndef BATCHSWEEP_REPORT_HARDWARE_H
#define BATCHSWEEP_REPORT_HARDWARE_H

#include "coordinator/analysis/decision.h"

/* Where a class has a decision for each device, the first of these that any has counts. */
enum score_status {
    SCORE_COMPLETE,
    SCORE_UNFINISHED,
    SCORE_OVER_BUDGET,
    SCORE_WRONG,
    SCORE_OUT_OF_MEMORY,
    SCORE_FAILED,
    SCORE_ABSENT
};
extern const char *const score_status_names[];

enum figure {
    FIGURE_SPEED,  /* items per second */
    FIGURE_COST,   /* of a million items */
    FIGURE_ENERGY, /* joules per item */
    FIGURE_COUNT
};

struct score {
    enum score_status status;
    const struct decision *decision; /* NULL without a winner; of several devices, the median's */
    size_t devices;                  /* how many decisions it is the median of */
    double figures[FIGURE_COUNT];    /* NAN if not known */
    double margin;                   /* of the speed, as in noise.h */
};

struct workload {
    const struct rated_curve *first; /* any of its curves, for its name */
    struct score *scores;            /* one for each of the decisions' classes */
    bool is_common;
};

/* It borrows the decisions. With fewer than two classes it has no workloads. */
struct hardware {
    const struct decisions *decisions;
    VEC(struct workload) workloads;
    size_t reference; /* an index into the classes */
};

/* Sets the decisions' reference to the one class with that name, else that matches it as a pattern,
 * else that contains it. */
bool hardware_set_reference(struct decisions *decisions, const char *name, struct error *error);

/* By default, the reference is the slowest of the classes that finished the most workloads. */
void hardware_make(const struct decisions *decisions, struct hardware *hardware);
void hardware_free(struct hardware *hardware);

static inline const char *hardware_class(const struct hardware *hardware, size_t index) {
    return hardware->decisions->classes.at[index];
}

/* A class's figures over the reference's; NAN if not known. The rest is about the speed. */
struct ratios {
    double of[FIGURE_COUNT];
    double margin;
    bool tied;
};

struct ratios hardware_ratios(const struct hardware *hardware, const struct workload *workload,
                              size_t device_class);

/* The geometric means over the common workloads, and how many models are behind each. */
struct ratios hardware_means(const struct hardware *hardware, size_t device_class,
                             size_t models[FIGURE_COUNT]);

#endif
