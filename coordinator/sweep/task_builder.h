/* Turns a scheduled task into the record that its worker is sent. */
#ifndef BATCHSWEEP_SWEEP_TASK_BUILDER_H
#define BATCHSWEEP_SWEEP_TASK_BUILDER_H

#include "coordinator/sweep/plan.h"

/* What all tasks of a run have in common. The paths are absolute, and all is borrowed. */
struct task_builder {
    const char *folder, *cache_dir, *log_dir;
    const char *run_id;
    const struct assignment *assignment;
};

/* The caller owns the task. */
struct task *task_builder_build(const struct task_builder *builder,
                                const struct scheduled_task *scheduled);

#endif
