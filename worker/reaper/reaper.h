/* What a worker and its probe's keeper agree on.
 *
 *     probe-reaper CPUS DATA_LIMIT FOLDER LOG COMMAND...
 *
 * The keeper starts the command and copies its output to the log. When the command has ended, or
 * the lifeline closes because the worker is done with it or has died, the keeper kills whatever
 * the command started, writes a report to the lifeline and exits. */
#ifndef BATCHSWEEP_REAPER_REAPER_H
#define BATCHSWEEP_REAPER_REAPER_H

enum {
    REAPER_PROBE_FD = 3,
    REAPER_CONTROL_FD = 4,
    REAPER_LOG_LIMIT = 16 << 20,
    REAPER_TAIL_SIZE = 2048,
};

#define REAPER_SOCKET_VARIABLE "BATCHSWEEP_SOCKET"

struct reaper_report {
    int wait_status;
    char tail[REAPER_TAIL_SIZE]; /* the end of the command's output; ends in a NUL */
};

#endif
