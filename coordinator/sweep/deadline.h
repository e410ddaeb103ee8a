/* The time limit of the Slurm job that this run belongs to. */
#ifndef BATCHSWEEP_SWEEP_DEADLINE_H
#define BATCHSWEEP_SWEEP_DEADLINE_H

/* Seconds for which points may still run, leaving time to write the results; INFINITY outside a
 * job, or in one without a limit. */
double deadline_slurm_seconds(void);

#endif
