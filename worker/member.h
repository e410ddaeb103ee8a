/* One device's part in a task: its probe, the watchdog and the sensors. The gang's leader drives
 * every member, itself included, through calls. */
#ifndef BATCHSWEEP_WORKER_MEMBER_H
#define BATCHSWEEP_WORKER_MEMBER_H

#include "worker/inbox.h"
#include "worker/process.h"

/* Start with only the inbox, which is borrowed. The member owns the rest. */
struct member {
    struct inbox *inbox;
    struct device *device;
    struct strings visible_gpus;
    struct telemetry *telemetry;
    struct process process;
    struct task *task; /* the one that the probe was started for */
    char *log;
    bool loaded;
    struct check *check; /* NULL unless the loaded probe offers the output check */
    double load_s;       /* how long the model took to load */
};

void member_assign(struct member *member, const struct device *device);

/* The caller owns the reply. */
struct reply *member_serve(struct member *member, const struct call *call);

/* Whether the current call should be given up now. */
bool member_must_abandon(const struct member *member);

void member_free(struct member *member);

#endif
