#include "coordinator/sweep/task_log.h"

#include <inttypes.h>

#include "common/util/clock.h"
#include "common/util/log.h"
#include "coordinator/sweep/stop_marks.h"

enum {
    DEATHS_TO_ISOLATE = 2,
    UNEXPLAINED_PER_DEATH = 3 /* so that even a point that crashes its node is skipped in the end */
};

static void give_up_on(struct recorder *recorder, struct task_record *task) {
    const struct curve *curve = results_find(recorder->results, &curve_type, task->curve);
    char *device_id = text_format("%s/%" PRId64, task->run, task->rank);
    const struct device *device = results_find(recorder->results, &device_type, device_id);
    free(device_id);
    task->deaths = task->unexplained = 0;
    if (!curve)
        return;
    struct point *point = record_new(&point_type);
    char *label = curve_label(curve);
    point->batch = task->batch;
    point->stage = task->stage;
    point->rank = task->rank;
    point->started = task->started;
    task->started += 1e-3; /* so that no older copy of the record, with its deaths, looks newer */
    point->status = POINT_CRASHED;
    point->flags = FLAG_FATAL;
    record_set_text(&point->host, device ? device->host : "");
    record_set_text(&point->device, device ? device->device : "");
    record_set_textf(
        &point->message,
        "%s: %s / batch %" PRId64 ": the job died %d times while this ran, the last "
        "time with nothing else running, so it is skipped; --retry-failed tries it again",
        place_of(point->host, point->device).text, label, point->batch, DEATHS_TO_ISOLATE + 1);
    log_warning("%s", point->message);
    recorder_add_point(recorder, curve, point);
    free(label);
}

static bool counts_as_death(const struct recorder *recorder, const char *output, bool restarted,
                            struct task_record *task) {
    const struct run *run = results_find(recorder->results, &run_type, task->run);
    const struct curve *curve = results_find(recorder->results, &curve_type, task->curve);
    if (!run || !curve)
        return false;
    struct strings marks = stop_marks_find(output, run);
    enum stop_cause cause = stop_marks_cause(&marks, run, restarted ? recorder->run : NULL,
                                             curve->gpus > 1 ? -1 : task->rank);
    strings_free(&marks);
    return cause == STOP_RANK_DIED ||
           (cause == STOP_UNEXPLAINED && ++task->unexplained % UNEXPLAINED_PER_DEATH == 0);
}

void task_log_count_deaths(struct recorder *recorder, const char *output, bool restarted,
                           struct error *error) {
    for (size_t i = 0; i < recorder->results->task_records.count; i++) {
        struct task_record *task = recorder->results->task_records.at[i];
        if (!task->flying)
            continue;
        task->flying = 0;
        if (counts_as_death(recorder, output, restarted, task) &&
            ++task->deaths > DEATHS_TO_ISOLATE)
            give_up_on(recorder, task);
        recorder_update(recorder, &task_record_type, task);
    }
    recorder_commit(recorder, error);
    for (size_t i = 0; output && i < recorder->results->runs.count; i++)
        stop_marks_remove(output, recorder->results->runs.at[i]);
}

void task_log_isolate_suspects(const struct results *results, const struct plan *plan) {
    struct map states = {0};
    for (size_t i = 0; i < plan->count; i++)
        if (plan->at[i]->state && plan->at[i]->need != NEED_VERIFYING)
            map_put(&states, plan->at[i]->curve->id, plan->at[i]->state);
    for (size_t i = 0; i < results->task_records.count; i++) {
        const struct task_record *task = results->task_records.at[i];
        struct curve_state *state = map_get(&states, task->curve);
        if (state && task->deaths >= DEATHS_TO_ISOLATE)
            schedule_isolate(state, task->stage, task->batch);
    }
    map_free(&states);
}

bool task_log_blames_canary(const struct results *results) {
    struct map runs = {0};
    for (size_t i = 0; i < results->task_records.count; i++) {
        struct task_record *task = results->task_records.at[i];
        const struct curve *curve = results_find(results, &curve_type, task->curve);
        if (task->deaths && curve && curve->kind == CURVE_CANARY)
            map_put(&runs, task->run, task);
    }
    bool blamed = runs.count > DEATHS_TO_ISOLATE;
    map_free(&runs);
    return blamed;
}

/* NULL for a verification, which measures no point. */
static struct task_record *record_of(struct recorder *recorder,
                                     const struct scheduled_task *scheduled) {
    const struct curve_plan *planned = scheduled->owner;
    if (planned->need == NEED_VERIFYING)
        return NULL;
    char *id = text_format("%s/%" PRId64 "/%" PRId64, planned->curve->id, scheduled->task.stage,
                           scheduled->steps[0].batch);
    struct task_record *task = results_find(recorder->results, &task_record_type, id);
    if (!task) {
        task = record_new(&task_record_type);
        record_set_text(&task->id, id);
        record_set_text(&task->curve, planned->curve->id);
        task->stage = scheduled->task.stage;
        task->batch = scheduled->steps[0].batch;
        task = results_put(recorder->results, &task_record_type, task);
    }
    free(id);
    return task;
}

void task_log_start(struct recorder *recorder, const struct scheduled_task *scheduled) {
    struct task_record *task = record_of(recorder, scheduled);
    if (!task)
        return;
    record_set_text(&task->run, recorder->run->id);
    task->flying = 1;
    task->rank = scheduled->members.at[0];
    task->started = clock_wall();
    recorder_update(recorder, &task_record_type, task);
}

void task_log_end(struct recorder *recorder, const struct scheduled_task *scheduled,
                  bool survived) {
    struct task_record *task = record_of(recorder, scheduled);
    /* A cancelled task may have been started again, on another worker. */
    if (!task || task->rank != scheduled->members.at[0])
        return;
    task->flying = 0;
    if (survived)
        task->deaths = task->unexplained = 0;
    recorder_update(recorder, &task_record_type, task);
}

void task_log_end_all(struct recorder *recorder) {
    for (size_t i = 0; i < recorder->results->task_records.count; i++) {
        struct task_record *task = recorder->results->task_records.at[i];
        if (task->flying) {
            task->flying = 0;
            recorder_update(recorder, &task_record_type, task);
        }
    }
}
