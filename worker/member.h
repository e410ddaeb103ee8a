/* One device's part in a task: its probe, the watchdog and the sensors. The task's first worker
 * drives every member, itself included, through calls. */
#ifndef BATCHSWEEP_WORKER_MEMBER_H
#define BATCHSWEEP_WORKER_MEMBER_H

#include "common/mpi/task.h"
#include "worker/inbox.h"
#include "worker/process.h"

enum call_op {
    CALL_HOLDS,    /* id: whether the probe is loaded for it, as `loaded` */
    CALL_START,    /* task: a new probe */
    CALL_LOAD,     /* gang_id */
    CALL_ASK,      /* request, seconds: the probe's reply */
    CALL_READY,    /* nothing: it wakes the members, so that the next call reaches all at once */
    CALL_WATCH,    /* start the sensors */
    CALL_READINGS, /* stop them: a point that holds their readings, as `point` */
    CALL_END,      /* end the probe */
};

/* Start with the borrowed inbox alone. It owns the rest. */
struct member {
    struct inbox *inbox;
    struct device *device;
    struct strings visible_gpus;
    struct telemetry *telemetry;
    struct process process;
    struct task *task; /* the one that the probe was started for */
    char *log;
    bool loaded;
    double load_s; /* what a new probe would cost */
};

/* Takes over the device. */
void member_assign(struct member *member, struct device *device);

/* Returns the reply, which the caller owns. One that is not ok names the member's rank, host,
 * device and log; its error is `cancelled` if the task ended first. */
cJSON *member_serve(struct member *member, const cJSON *call, size_t index);

/* Whether the call under way should be given up now. */
bool member_must_abandon(const struct member *member);

void member_free(struct member *member);

#endif
