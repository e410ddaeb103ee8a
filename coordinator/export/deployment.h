/* What is exported for one row of a report: the best curve that Triton can load, and its batcher's
 * settings. */
#ifndef BATCHSWEEP_EXPORT_DEPLOYMENT_H
#define BATCHSWEEP_EXPORT_DEPLOYMENT_H

#include "coordinator/capacity/tuning.h"
#include "coordinator/export/candidate.h"

/* It borrows its decision, and owns the rest. */
struct deployment {
    const struct decision *decision;
    struct candidate model; /* its `rated` is NULL if nothing is exported; the notes say why */
    char *name;             /* of its folder */
    int64_t max_batch;      /* 0 if Triton cannot batch it */
    double queue_delay_ms;
    double rate, p99_ms;  /* by the plan for a bound; else NAN */
    char *assumed;        /* by that plan, in words; else NULL */
    struct strings notes; /* sentences for the user */
    char *config;
};

struct deployments {
    struct deployment *at;
    size_t count, capacity;
};

/* Chooses by the report's rule if the goal's bound is NAN, else as `capacity` does. It fails if the
 * chosen file is lost or changed. Free the deployment even then. */
bool deployment_choose(const struct decision *decision, const struct tuning_goal *goal,
                       struct file_search *search, struct deployment *deployment,
                       struct error *error);

void deployment_note(struct deployment *deployment, const char *format, ...) PRINTF_LIKE(2);
void deployment_free(struct deployment *deployment);

#endif
