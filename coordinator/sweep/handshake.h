/* The start of a run: asks every rank what its host has, and tells it which device is its own. */
#ifndef BATCHSWEEP_SWEEP_HANDSHAKE_H
#define BATCHSWEEP_SWEEP_HANDSHAKE_H

#include "common/spec/spec.h"
#include "coordinator/sweep/assignment.h"
#include "coordinator/sweep/heartbeat.h"

/* Fills in an empty assignment. A rank that is lost, or cannot use its GPU, is left out. */
void handshake_run(struct heartbeat *heartbeat, const struct spec *spec, const char *run_id,
                   struct assignment *assignment, struct error *error);

#endif
