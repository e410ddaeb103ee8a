/* The reaper is the process between a worker and its probe. It exists because a rank that is killed
 * cannot clean up after itself.
 *
 *     probe-reaper FOLDER LOG COMMAND...
 *
 * It reads its limits from the control descriptor, starts the command, and copies the output to the
 * log. When the command ends, or the worker closes the control descriptor or dies, it kills all
 * that the command started, writes a report to that descriptor and exits. If the reaper
 * itself is killed, the kernel kills the command's process group in its place. */
#ifndef BATCHSWEEP_REAPER_REAPER_H
#define BATCHSWEEP_REAPER_REAPER_H

#include "worker/reaper/log_tail.h"

enum {
    REAPER_PROBE_FD = 3,
    REAPER_CONTROL_FD = 4,
    REAPER_STILL_RUNNING = -1,
    REAPER_CPU_WORDS = 8192 / (8 * sizeof(unsigned long)),
};

#define REAPER_SOCKET_VARIABLE "BATCHSWEEP_SOCKET"

struct reaper_limits {
    unsigned long cpus[REAPER_CPU_WORDS]; /* an affinity mask; if empty, the probe is not pinned */
    unsigned long long data_bytes;        /* 0 for no limit */
};

struct reaper_report {
    int wait_status; /* or REAPER_STILL_RUNNING, if the worker asked for the command's end */
    char tail[REAPER_TAIL_SIZE]; /* the end of the command's output; ends in a NUL */
};

#endif
