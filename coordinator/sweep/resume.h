/* Matches the plan with the curves that earlier runs stored, so that nothing is measured twice.
 *
 * A curve's `setup` hashes what determines its points: the model's content and settings, the stop
 * strategy, the driver and the runtime. A stored curve with the same setup is continued. Its search
 * then runs over the stored points with today's sizes and budget, which decides the points that
 * count and those that are missing. */
#ifndef BATCHSWEEP_SWEEP_RESUME_H
#define BATCHSWEEP_SWEEP_RESUME_H

#include "coordinator/sweep/progress.h"

struct resume_options {
    bool fresh, retry_failed;
    double fresh_since; /* curves that were begun before it are measured again; NAN for none */
    bool restarted;     /* by Slurm; the first two options then do not repeat this job's points */
};

/* The pointers are borrowed. */
struct resume {
    struct resume_options options;
    struct plan *plan;
    struct recorder *recorder;
    struct progress_meter *meter;
    const char *cache_dir;
};

/* Gives each entry that is not yet in the results a stored curve, or else adds its own. The error
 * is set if the journal cannot be written. */
void resume_plan(const struct resume *resume, struct error *error);

/* After the pass for NEED_VERIFYING: changes curves whose runtime has changed, retries those that
 * load again, and warns of the failures that remain. */
void resume_after_loading(const struct resume *resume);

/* Adds the entry's own curve to the results. */
void resume_start_curve(struct curve_plan *planned, struct recorder *recorder);

/* Whether the first release's `auto` finished the curve, and its spec asks for nothing else now.
 * Today's would want more of it. */
bool resume_is_final(const struct curve *curve);

#endif
