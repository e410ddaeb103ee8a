/* The data that the scheduler and its caller pass to each other. */
#ifndef BATCHSWEEP_SCHEDULE_HOOKS_H
#define BATCHSWEEP_SCHEDULE_HOOKS_H

#include "coordinator/search/search.h"

enum {
    ANY_RANK = -1
};

struct curve_settings {
    struct search_settings search;
    size_t device_class;
    int worker;       /* the rank that must lead its tasks, or ANY_RANK */
    size_t gang;      /* workers for each task */
    bool large_first; /* its largest sizes are expected to fit, so they may start first */
    void *owner;      /* passed to the hooks */
};

struct ranks {
    int *at;
    size_t count, capacity;
};

static inline bool ranks_have(const struct ranks *ranks, int rank) {
    for (size_t i = 0; i < ranks->count; i++)
        if (ranks->at[i] == rank)
            return true;
    return false;
}

struct scheduled_task {
    int64_t number;
    void *owner;
    struct search_task task;
    const struct task_step *steps; /* task.step_count of them */
    struct ranks members;          /* the first is the leader */
    bool cancelled;
};

/* None of these may call back into the schedule. */
struct schedule_hooks {
    void *context;
    void (*start)(void *context, const struct scheduled_task *scheduled);
    void (*cancel)(void *context, const struct scheduled_task *scheduled);
    void (*role_changed)(void *context, struct point *point);
    /* The reason is the search's, or NULL if too few workers are left to go on. */
    void (*ended)(void *context, void *owner, const char *stop_reason);
    /* Tasks that failed on this worker succeeded elsewhere, so it gets no more. */
    void (*retired)(void *context, int worker);
    /* Optional: gets each decision with its reason. `owner` is NULL if it concerns no curve. */
    void (*trace)(void *context, void *owner, const char *line);
};

/* Takes printf's arguments, and evaluates none of them unless there is a trace hook. */
#define hooks_trace(hooks, owner, ...)                                                             \
    do {                                                                                           \
        if ((hooks)->trace) {                                                                      \
            char *trace_line = text_format(__VA_ARGS__);                                           \
            (hooks)->trace((hooks)->context, owner, trace_line);                                   \
            free(trace_line);                                                                      \
        }                                                                                          \
    } while (0)

#endif
