/* A probe's process and its socket. Only process_end and process_wait block, for a bounded time. */
#ifndef BATCHSWEEP_WORKER_PROCESS_H
#define BATCHSWEEP_WORKER_PROCESS_H

#include <stdint.h>
#include <sys/types.h>

#include "common/util/text.h"
#include "worker/reaper/reaper.h"

enum {
    PROCESS_REPLY_LIMIT = 16 << 20,
    /* A probe that is stuck in a driver cannot be killed, and must not hold up its worker. */
    PROCESS_KILL_TIMEOUT_S = 20
};

/* The pointers are borrowed. */
struct process_options {
    const struct strings *command, *environment;
    const char *folder, *log;
    const char *cpus;   /* as in 0-3,8 */
    int64_t data_limit; /* 0 for none */
};

/* {0} is no process. */
struct process {
    pid_t reaper;
    int control_fd, socket;
    int listener; /* for a probe whose launcher closed its descriptor; -1 after its first reply */
    struct text request, input;
    size_t sent, scanned;
    double closed_at; /* when the probe closed its socket; 0 if it has not */
    struct reaper_report report;
};

enum process_event {
    PROCESS_QUIET,    /* the time passed, or the other descriptor is readable */
    PROCESS_LINE,     /* a reply */
    PROCESS_TOO_LONG, /* a reply past the limit */
    PROCESS_ENDED,    /* see the report */
};

bool process_start(struct process *process, const struct process_options *options,
                   struct error *error);

/* Queues one line, which process_wait sends. */
void process_request(struct process *process, const char *line);

/* Waits for the probe, or for `other_fd`. A reply is appended to `line`. */
enum process_event process_wait(struct process *process, int other_fd, double seconds,
                                struct text *line);

/* Gives the probe `grace_s` to exit by itself, then kills it and all that it started. */
void process_end(struct process *process, double grace_s);

#endif
