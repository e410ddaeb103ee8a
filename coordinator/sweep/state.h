/* A sweep under way, and what the coordinator's files ask of each other. */
#ifndef BATCHSWEEP_SWEEP_STATE_H
#define BATCHSWEEP_SWEEP_STATE_H

#include "coordinator/schedule/schedule.h"
#include "coordinator/store/store.h"
#include "coordinator/sweep/assignment.h"
#include "coordinator/sweep/sweep.h"

enum need {
    NEED_NOTHING,
    NEED_VERIFYING, /* stored, but only loading it can tell whether its runtime is the same */
    NEED_MEASURING,
};

/* A curve that the spec asks for. Its pointers are borrowed. */
struct curve_plan {
    struct curve *curve;
    const struct spec_model *model;
    size_t device_class;
    int worker;    /* or ANY_WORKER */
    size_t rivals; /* shared by the curves that differ only in backend */
    enum need need;
    bool stored;               /* until then the curve is its own, and not the results' */
    struct curve_state *state; /* while it is in the schedule */
    int64_t only_batch;        /* for a fixed batch axis, a smoke test or a verification */
};

/* It owns the planned, whose addresses never change. */
struct plan {
    struct curve_plan **at;
    size_t count, capacity;
};

struct sweep {
    const struct spec *spec;
    const struct sweep_options *options;
    struct heartbeat *heartbeat;
    struct results *results;
    struct store *store; /* NULL in a smoke test */
    struct run *run;
    struct assignment assignment;
    struct plan plan;
    struct error *error; /* once it is filled, nothing more is started */
    double started, deadline;
    bool out_of_time;

    /* The pass under way: over the canaries, the curves to verify, or those to measure. */
    struct schedule *schedule;
    int64_t first_number, last_number; /* of tasks; each pass has a new schedule */
    VEC(struct message) unsent;        /* until the journal holds what they say */
    struct points unstored;            /* what verifications gave */

    struct map warned;
    struct strings not_installed; /* default backends that were left out */
    size_t curves_done, curves_total, points_done;
    double next_drawing, next_estimate;
    bool on_terminal, estimate_is_current;
};

static inline void sweep_note(struct sweep *sweep, const struct record_type *type,
                              const void *record) {
    if (sweep->store)
        store_note(sweep->store, type, record);
}

/* False, with the error filled, if the journal cannot be written. */
static inline bool sweep_commit(struct sweep *sweep) {
    return !sweep->store || store_commit(sweep->store, sweep->error);
}

/* Whether the point only says that a backend which nobody named is not for this model. */
static inline bool planned_does_not_fit(const struct curve_plan *planned,
                                        const struct point *point) {
    return point->flags & FLAG_UNSUPPORTED && point->flags & FLAG_AT_LOAD &&
           !planned->model->backends_named;
}

static inline struct device *sweep_device(const struct sweep *sweep, int rank) {
    return sweep->assignment.ranks.at[rank].device;
}

/* muster.c: asks every rank what it has, and gives each its device. */
bool handshake_run(struct sweep *sweep);

/* plan.c: the curves that the spec asks of this roster. Their records are not yet in the results.
 */
bool plan_models(struct sweep *sweep, struct plan *plan);
bool plan_canaries(struct sweep *sweep, int rank, struct plan *plan);
void plan_free(struct plan *plan);

/* resume.c: puts each planned curve into the results, or takes an earlier run's in its place. */
void resume_plan(struct sweep *sweep);

/* Stores a planned curve's own record. */
void resume_begin_curve(struct sweep *sweep, struct curve_plan *planned);

/* After a verification: begins the curve anew if the runtime's versions have changed. */
void resume_verify(struct sweep *sweep, struct curve_plan *planned, const char *versions);

/* flights.c: the journal's account of what is being measured, from which a restart learns what was
 * running when the job died. */
void task_log_count_deaths(struct sweep *sweep);
void task_log_isolate_suspects(const struct sweep *sweep, const struct plan *plan);
void task_log_start(struct sweep *sweep, const struct scheduled_task *scheduled);
void task_log_end(struct sweep *sweep, const struct scheduled_task *scheduled, bool survived);
void task_log_end_all(struct sweep *sweep);
bool task_log_blame_canary(const struct sweep *sweep);

/* canary.c: finds slow devices, and keeps them out of their class's curves. */
void canary_test_devices(struct sweep *sweep);

/* pass.c: runs the planned curves that have this need, until they end or the run must stop. */
void event_loop_run(struct sweep *sweep, const struct plan *plan, enum need need);
void event_loop_drop_worker(struct sweep *sweep, int rank, enum device_state state);

/* orders.c: what the schedule and the workers are told of a planned curve. */
struct curve_settings task_builder_settings(const struct sweep *sweep, struct curve_plan *planned);
int64_t task_builder_min_batch(const struct curve_plan *planned);
cJSON *task_builder_task(const struct sweep *sweep, const struct scheduled_task *scheduled);

/* intake.c: a worker's result, and a curve's end. */
void result_handler_result(struct sweep *sweep, int rank, const cJSON *result);
void result_handler_curve_end(struct sweep *sweep, struct curve_plan *planned,
                              const char *stop_reason);
void result_handler_store_point(struct sweep *sweep, const struct curve *curve,
                                struct point *point);

/* progress.c: what the user sees meanwhile, and what `status` estimates from. */
void progress_roster(const struct sweep *sweep);
void progress_point(struct sweep *sweep, const struct curve_plan *planned,
                    const struct point *point);
void progress_curve(struct sweep *sweep, const struct curve_plan *planned);
void progress_update(struct sweep *sweep);
void progress_warn_once(struct sweep *sweep, const char *format, ...) PRINTF_LIKE(2);
void progress_summary(const struct sweep *sweep);

#endif
