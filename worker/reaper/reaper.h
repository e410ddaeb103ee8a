/* What a worker and its probe's keeper agree on.
 *
 *     probe-keeper CPUS DATA_LIMIT FOLDER LOG COMMAND...
 *
 * The keeper starts the command and copies its output to the log. When the command has ended, or
 * the lifeline closes because the worker is done with it or has died, the keeper kills whatever
 * the command started, writes a report to the lifeline and exits. */
#ifndef BATCHSWEEP_REAPER_REAPER_H
#define BATCHSWEEP_REAPER_REAPER_H

enum {
    KEEPER_PROBE_FD = 3,
    KEEPER_LIFELINE_FD = 4,
    KEEPER_LOG_LIMIT = 16 << 20,
    KEEPER_TAIL_SIZE = 2048,
};

#define KEEPER_SOCKET_VARIABLE "BATCHSWEEP_SOCKET"

struct keeper_report {
    int wait_status;
    char tail[KEEPER_TAIL_SIZE]; /* the end of the command's output; ends in a NUL */
};

#endif
