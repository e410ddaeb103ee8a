/* Lists the curves that the spec asks for on this job's devices, and what is left to do for each.
 */
#ifndef BATCHSWEEP_SWEEP_PLAN_H
#define BATCHSWEEP_SWEEP_PLAN_H

#include "common/spec/spec.h"
#include "coordinator/schedule/schedule.h"
#include "coordinator/sweep/assignment.h"
#include "coordinator/sweep/shard.h"

enum need {
    NEED_NOTHING,
    NEED_VERIFYING, /* it is stored, but must be loaded to learn whether its runtime has changed */
    NEED_MEASURING,
    NEED_TURN, /* it is complete, and takes a turn against the other curves of its row */
};

struct turn {
    int64_t stage;
    int rank;
};

/* A model and what its files hold. */
struct source {
    const struct spec_model *model;
    struct content content;
    const struct source *of_group; /* that of its group's source model; NULL outside a group */
    /* See replaced.h. */
    bool watched;
    const char *changed_file; /* while the content is out of date */
    int changes;
};

/* One curve that the run is asked for. The pointers are borrowed, except for a curve that is not
 * yet in the results. */
struct curve_plan {
    struct curve *curve;
    const struct spec_model *model;
    struct source *source;
    struct hash setup; /* as it is hashed today; a stored curve may have the first releases' */
    size_t device_class;
    int worker;   /* the rank that must measure it, or ANY_RANK */
    size_t group; /* the same for curves that differ only in backend */
    enum need need;
    struct turn turn; /* for NEED_TURN */
    bool on_gpu, smoke;
    size_t pilots; /* if it is one, how many the plan has; else 0 */
    bool in_results, resumed;
    char *loaded_versions;         /* owned; NULL unless the model has loaded for NEED_VERIFYING */
    struct curve_state *state;     /* while it is in a schedule */
    struct outputs_watch *outputs; /* likewise */
    int64_t only_batch;            /* for a fixed batch axis or a verification */
};

/* Whether a gang's members work on one batch together, rather than split it. */
bool curve_plan_is_linked(const struct curve_plan *planned);
int64_t curve_plan_min_batch(const struct curve_plan *planned);

bool curve_plan_is_auto(const struct curve_plan *planned);

/* What the scheduler and the search need to know of it. The settings point into the plan. */
struct curve_settings curve_plan_settings(struct curve_plan *planned);

/* Whether the point shows that a default backend cannot load this model, which is no failure. */
bool curve_plan_is_unsupported(const struct curve_plan *planned, const struct point *point);

/* Sets the curve's status, stop reason and message, for a search that has ended. */
void curve_plan_end(struct curve_plan *planned, const char *stop_reason);

/* The pointers are borrowed. */
struct plan_inputs {
    const struct spec *spec;
    const struct assignment *assignment;
    const char *run_id;
    bool smoke, pilot; /* a pilot is a smoke test that measures enough for an estimate */
    struct shard shard;
};

/* Start with only the inputs. The plan owns its entries, whose addresses never change. */
struct plan {
    struct plan_inputs inputs;
    struct curve_plan **at;
    size_t count, capacity;
    VEC(struct source *) sources;
    size_t groups;
    struct strings not_installed; /* default backends that were left out */
    struct map taken;             /* by plan_claim: work that another live part is doing */
    cJSON *other_parts;           /* as in struct run; NULL for a whole sweep */
};

/* Each adds entries whose curves are not yet in the results. They fail if a model's files cannot
 * be read. */
void plan_models(struct plan *plan, struct error *error);
bool plan_canaries(struct plan *plan, int rank, struct error *error);

/* Replaces the source's entries, after its content has been read again. */
void plan_again(struct plan *plan, struct source *source);

/* Names the work that only one part may do at a time. The caller frees it. */
char *plan_claim(const char *model, const char *device_class);

/* The installed runtime's versions, as JSON; "null" if the model brings its own. */
const char *plan_runtime_versions(const struct plan *plan, const struct curve_plan *planned);

/* The setup hash that the first releases gave the entry, had it the search settings of `stored`. */
struct hash plan_released_setup(const struct plan *plan, const struct curve_plan *planned,
                                const struct spec_model *stored);

/* The end of the path, from the spec's folder on. */
const char *plan_short_path(const struct plan *plan, const char *path);

void plan_free(struct plan *plan);

#endif
