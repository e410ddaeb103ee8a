/* Runs a task's steps, one batch size each: loads the model if needed, measures, repeats points
 * that cannot be trusted, and describes failures. */
#ifndef BATCHSWEEP_WORKER_STEPS_H
#define BATCHSWEEP_WORKER_STEPS_H

#include "worker/gang.h"

/* The caller owns the result. */
struct task_result *steps_run(struct gang *gang);

#endif
