#include "common/mpi/task.h"

#include <limits.h>

#define OF_TASK(...) FIELD_OF(task, __VA_ARGS__)

RECORD_DEFINE(task, TASK_FIELDS(OF_TASK));

static bool all_within(const struct series *series, double min, double max) {
    for (size_t i = 0; i < series->count; i++)
        if (!(series->at[i] >= min && series->at[i] <= max))
            return false;
    return series->count > 0;
}

struct task *task_from_json(const cJSON *json, struct error *error) {
    struct task *task = record_from_json(&task_type, json, error);
    if (task && !(all_within(&task->members, 0, INT_MAX) && all_within(&task->batches, 1, 0x1p53) &&
                  task->goals.count == task->batches.count * GOAL_DOUBLES &&
                  task->measure_values.count == STRATEGY_MAX_PARAMS)) {
        error_record(error, STATUS_BAD_INPUT, "a task's lists do not fit together");
        record_free(&task_type, task);
        return NULL;
    }
    return task;
}
