/* The `capacity` command's answer: a plan for each workload and device class. A workload is a model
 * or group with one of its rows' labels or, with a mix, with all the rows that the mix names. */
#ifndef BATCHSWEEP_CAPACITY_CAPACITY_H
#define BATCHSWEEP_CAPACITY_CAPACITY_H

#include "coordinator/capacity/mix.h"
#include "coordinator/capacity/plan.h"

/* What the user asked. It borrows its texts, but for the mix's and the doubt. */
struct capacity_question {
    struct tuning_goal goal; /* its traffic has the mix's weights */
    double rate;             /* of all replicas together; NAN if none was given */
    struct mix mix;
    const char *arrivals, *calibration; /* the files' paths, or NULL */
    char *calibration_doubt;            /* why the fit may be wrong, or NULL */
};

/* The decisions of a workload on one class, which differ in shape, GPU count or device. */
struct capacity_row {
    VEC(const struct decision *) decisions;
    const struct rated_curve *subject; /* names the row: the plan's winner if it has one */
    size_t workload;                   /* equal for the rows of one workload */
    bool is_mixed;
    double slo_ms; /* the goal's, or if that is NAN the subject's own budget */
    struct capacity_plan plan;
    double replicas, cost_per_hour; /* for the question's rate; NAN if not known */
    bool is_cheapest;               /* of the workload's rows that have a price */
};

/* Start from {0}. It borrows the question and the decisions. */
struct capacity {
    const struct capacity_question *question;
    VEC(struct capacity_row) rows;
    VEC(const struct decision *) unserved; /* see capacity_plan_why_unserved */
};

/* Makes the rows, without their plans. It fails if there is none, or the mix fits no model. Free
 * the capacity even then. */
bool capacity_gather(const struct decisions *decisions, const struct capacity_question *question,
                     struct capacity *capacity, struct error *error);
/* Keeps the first rows that have a bound, and counts the other such rows. */
size_t capacity_keep_bounded(struct capacity *capacity, size_t most);
/* Every row must have a bound. */
void capacity_solve(struct capacity *capacity);
void capacity_free(struct capacity *capacity);

/* A finding if some workload has a plan on no class. */
enum status capacity_status(const struct capacity *capacity);

#endif
