/* A task: the steps that the coordinator hands a worker, with all that it needs to take them. */
#ifndef BATCHSWEEP_MPI_TASK_H
#define BATCHSWEEP_MPI_TASK_H

#include "common/records/records.h"
#include "common/records/strategy.h"

// clang-format off
#define TASK_FIELDS(F) \
    F(TEXT, id, NULL, "names the curve and the gang: a probe loaded for it serves the next task") \
    F(INT, number, NULL, "rises with each task of a run") \
    F(TEXT, label, NULL, "the curve, for messages") \
    F(SERIES, members, NULL, "the gang's ranks; the first leads") \
    F(TEXT, backend, NULL, "the backend's name") \
    F(JSON, model, NULL, "the model's entry") \
    F(JSON, launcher, NULL, "words before the probe's command") \
    F(JSON, command, NULL, "the user's own probe; empty for a built-in one") \
    F(TEXT, python, NULL, "the model's own interpreter") \
    F(TEXT, folder, NULL, "the probe's working directory") \
    F(TEXT, cache_dir, NULL, "the curve's cache folder") \
    F(TEXT, log, NULL, "path of the probe's log, less .RANK.log") \
    F(REAL, load_timeout_s, NULL, "watchdog for load and prepare") \
    F(REAL, point_timeout_s, NULL, "watchdog for a point's samples") \
    F(REAL, memory_limit_mb, NULL, "NaN for the worker's share") \
    F(INT, linked, NULL, "1 if the members work on one batch together, rather than split it") \
    F(INT, check_outputs, NULL, "1 to ask for outputs") \
    F(INT, fresh, NULL, "1 to start a new probe") \
    F(INT, load_only, NULL, "1 to learn the runtime's versions, and measure nothing") \
    F(TEXT, measure, NULL, "the stop strategy's name") \
    F(SERIES, measure_values, NULL, "its parameters") \
    F(SERIES, batches, NULL, "each step's batch size") \
    F(SERIES, goals, NULL, "each step's struct goal")
// clang-format on

enum {
    GOAL_DOUBLES = sizeof(struct goal) / sizeof(double)
};

struct task {
    TASK_FIELDS(FIELD_MEMBER)
};

extern const struct record_type task_type;

/* As record_from_json, and checks that the lists fit together. */
struct task *task_from_json(const cJSON *json, struct error *error);

#endif
