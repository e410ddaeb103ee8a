/* The record of which tasks wait or run on each worker, and which model it has loaded. Other
 * modules read these structs, and change them only through the functions. */
#ifndef BATCHSWEEP_SCHEDULE_WORKERS_H
#define BATCHSWEEP_SCHEDULE_WORKERS_H

#include <sys/queue.h>

#include "coordinator/schedule/hooks.h"

struct reservations {
    struct reservation **at;
    size_t count, capacity;
};

/* One curve's use of the workers. */
struct placement {
    struct pool *pool;
    struct reservations reservations; /* waiting or running, and not cancelled */
    struct ranks loaded_on;
};

struct reservation {
    struct scheduled_task scheduled;
    struct placement *placement;
    VEC(struct failed_try) tries; /* filled by retry.c, which alone knows the type */
    bool started, isolated;
    double expected_end;
    struct task_step steps[];
};

struct worker_history {
    size_t successes;
    size_t failure_count; /* tasks in a row that failed here and then succeeded elsewhere */
};

struct worker {
    int rank;
    size_t device_class, host;
    struct pool *pool;
    struct reservation *running;
    struct reservations waiting; /* oldest first */
    struct placement *loaded;    /* of the curve whose model it has loaded */
    struct ranks loaded_with;    /* the gang that loaded it */
    bool kept_out, removed;      /* a removed worker is also kept out of its pool */
    bool woken, idle;
    struct worker_history history; /* kept by retry.c */
    TAILQ_ENTRY(worker) idle_link;
};

struct pool {
    struct ranks ranks;      /* but for those that are kept out */
    VEC(struct ranks) hosts; /* the same ranks, by host */
    size_t max_per_host;
    TAILQ_HEAD(, worker) idle;
    bool has_gangs, has_new_work;
};

/* Start from {0}. It owns the workers, the pools and the reservations. */
struct workers {
    struct worker *at; /* by rank */
    size_t count, capacity;
    size_t listed; /* workers that have been put on an idle list, after which none may be added */
    VEC(struct pool *) pools; /* by device class */
    struct ranks woken;       /* served before the idle workers */
    struct reservations isolated;
    size_t waiting, running, cancelled; /* reservations; `running` includes `cancelled` */
    int64_t last_number;
};

void workers_add(struct workers *workers, size_t device_class, size_t host);
void workers_restrict_to_pinned(struct worker *worker);
/* The caller must then cancel the worker's reservations. */
void workers_remove(struct worker *worker);
void workers_unload(struct worker *worker);
/* Call it while the placements still exist. */
void workers_free(struct workers *workers);

struct placement placement_new(struct workers *workers, const struct curve_settings *settings);
void placement_free(struct placement *placement);

/* Notes that the curve has a task on offer. `pinned` is a rank or ANY_RANK. */
void workers_notify(struct workers *workers, const struct placement *placement, int pinned);

/* Calls `serve` for each free worker that may now find a task. `serve` says whether it did. */
typedef bool serve_function(void *context, struct worker *worker);
void workers_serve(struct workers *workers, serve_function *serve, void *context);

/* A reservation is made, queued, started, perhaps cancelled, and released. It is then freed, or
 * queued again for a retry. Discarding releases and frees it. reservation_new takes over the
 * members. */
struct reservation *reservation_new(struct placement *placement, struct scheduled_task scheduled,
                                    const struct search_plan *plan, bool isolated);
void reservation_queue(struct workers *workers, struct reservation *reservation);
bool reservation_can_start(const struct workers *workers, const struct reservation *reservation);
void reservation_start(struct workers *workers, struct reservation *reservation,
                       double expected_end);
void reservation_cancel(struct workers *workers, struct reservation *reservation);
void reservation_release(struct workers *workers, struct reservation *reservation);
void reservation_free(struct reservation *reservation);
void reservation_discard(struct workers *workers, struct reservation *reservation);

#endif
