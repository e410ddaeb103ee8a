/* Takes a task's steps: loads where needed, measures again what must be, and words the failures. */
#ifndef BATCHSWEEP_WORKER_STEPS_H
#define BATCHSWEEP_WORKER_STEPS_H

#include "worker/gang.h"

/* Returns the result message, which the caller owns:
 *   number, points   no points if the task was cancelled, or asked for other than a fixed batch
 *   load             the probe's reply to `load`, if it got that far
 *   warnings         what the probes want the user to know
 *   holds            whether the probes are still loaded
 *   unwritable       why the cache or log folder could not be made, which is no fault of the model
 */
cJSON *steps_take(struct gang *gang);

#endif
