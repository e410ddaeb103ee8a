/* Matches the plan with the curves that earlier runs stored, so that nothing is measured twice. */
#ifndef BATCHSWEEP_SWEEP_RESUME_H
#define BATCHSWEEP_SWEEP_RESUME_H

#include "coordinator/sweep/progress.h"

struct resume_options {
    bool fresh, retry_failed;
    bool restarted; /* by Slurm; the two options above then do not repeat this job's points */
};

/* Gives each entry the stored curve with the same setup hash, or else adds its own to the results.
 * The error is set if the journal cannot be written. */
void resume_plan(struct plan *plan, struct resume_options options, struct recorder *recorder,
                 struct progress_meter *meter, struct error *error);

/* Adds the entry's own curve to the results. */
void resume_start_curve(struct curve_plan *planned, struct recorder *recorder);

/* Starts a new curve if the versions that the probe reports differ from the stored ones. */
void resume_verify(struct curve_plan *planned, const char *versions, struct recorder *recorder);

/* Whether the curve has had a round of today's `auto`, which those of older files have not. */
bool resume_has_rounds(const struct curve *curve);

#endif
