#include <math.h>

#include "coordinator/analysis/remarks.h"
#include "coordinator/output/rows.h"
#include "coordinator/status/status_view.h"

enum {
    WORKERS_SHOWN = 64,
    FAILURES_SHOWN = 20
};

static const char *const endings[] = {
    [RUN_DONE] = "done",
    [RUN_FINDING] = "done, with a finding; `batchsweep report` or `batchsweep health` shows it",
    [RUN_STOPPED] = "stopped early; the same `run` command resumes it",
    [RUN_FAILED] = "failed",
    [RUN_KILLED] = "killed; the same `run` command resumes it",
};

static const struct text_table_column worker_columns[] = {
    {"rank", NULL, STYLE_PLAIN, HOIST_NEVER},        {"host", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"device", NULL, STYLE_PLAIN, HOIST_NEVER},      {"state", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"curve", NULL, STYLE_PLAIN, HOIST_NEVER},       {"batch", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"busy_s", "seconds", STYLE_PLAIN, HOIST_NEVER}, {0},
};

static const struct text_table_column failure_columns[] = {
    {"label", "curve", STYLE_PLAIN, HOIST_NEVER},
    {"batch", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"status", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"host", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"reason", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"log", NULL, STYLE_PLAIN, HOIST_NEVER},
    {0},
};

static const char *const csv_keys[] = {
    "state",           "message",        "run",           "owner",        "slurm_job",
    "started",         "elapsed_s",      "points_done",   "points_left",  "seconds_left",
    "curves.complete", "curves.partial", "curves.failed", "failure_count"};

static bool is_live(const struct sweep_status *status) {
    return status->run && status->run->outcome == RUN_RUNNING;
}

static const char *state_of(const struct sweep_status *status, const struct status_worker *worker) {
    if (worker->device->state != DEVICE_WORKING)
        return device_state_names[worker->device->state];
    if (is_live(status))
        return worker->task ? "working" : "idle";
    return worker->task ? "interrupted" : "ended";
}

static void add_worker(cJSON *rows, const struct sweep_status *status,
                       const struct status_worker *worker) {
    cJSON *row = rows_add(rows);
    const struct task_record *task = worker->task;
    char *label = worker->curve ? curve_label(worker->curve) : NULL;
    double now = status->run->started + status->elapsed_s;
    cJSON_AddNumberToObject(row, "rank", (double)worker->device->rank);
    cJSON_AddStringToObject(row, "host", worker->device->host);
    cJSON_AddStringToObject(row, "device", worker->device->device);
    cJSON_AddStringToObject(row, "state", state_of(status, worker));
    rows_add_text(row, "curve", label);
    rows_add_nonzero(row, "batch", task ? task->batch : 0);
    cJSON_AddNumberToObject(row, "busy_s",
                            task && is_live(status) ? round(fmax(now - task->started, 0)) : NAN);
    free(label);
}

static void add_failure(cJSON *rows, const struct status_failure *failure) {
    cJSON *row = rows_add(rows);
    const struct point *point = failure->point;
    const char *message = point ? point->message : failure->curve->message;
    char *reason = remarks_reason(message, failure->curve);
    rows_add_identity(row, failure->curve);
    rows_add_nonzero(row, "batch", point ? point->batch : 0);
    cJSON_AddStringToObject(row, "status",
                            point_status_names[point ? point->status : POINT_FAILED]);
    rows_add_text(row, "host", point ? point->host : NULL);
    rows_add_text(row, "message", message);
    rows_add_text(row, "reason", reason);
    rows_add_text(row, "log", point ? point->log : NULL);
    free(reason);
}

static void add_summary(cJSON *json_row, const struct sweep_status *status, const char *owner) {
    const struct run *run = status->run;
    int64_t outcome = owner ? RUN_RUNNING : run ? run->outcome : RUN_KILLED;
    cJSON_AddStringToObject(json_row, "state", run_outcome_names[outcome]);
    rows_add_text(json_row, "message", run && !owner ? run->message : NULL);
    rows_add_text(json_row, "run", run ? run->id : NULL);
    rows_add_text(json_row, "owner", owner);
    rows_add_text(json_row, "slurm_job", run ? run->slurm_job : NULL);
    cJSON_AddNumberToObject(json_row, "started", run ? run->started : NAN);
    cJSON_AddNumberToObject(json_row, "elapsed_s", status->elapsed_s);
    cJSON_AddNumberToObject(json_row, "points_done", (double)status->points_done);
    cJSON_AddNumberToObject(json_row, "points_left", status->points_left);
    cJSON_AddNumberToObject(json_row, "seconds_left", status->seconds_left);
    cJSON *curves = cJSON_AddObjectToObject(json_row, "curves");
    for (size_t i = 0; i < COUNT_OF(status->curves); i++)
        cJSON_AddNumberToObject(curves, curve_status_names[i], (double)status->curves[i]);
    cJSON_AddNumberToObject(json_row, "failure_count", (double)status->failures.count);
}

static void print_duration(const char *heading, const char *before, double seconds,
                           const char *after, FILE *out) {
    char *duration = text_duration(seconds);
    fprintf(out, "%-11s%s%s%s\n", heading, before, duration, after);
    free(duration);
}

static void print_state(const struct run *run, const char *owner, FILE *out) {
    if (owner || (run && run->outcome == RUN_RUNNING))
        text_table_print_line(out, "State:     running%s%s", owner ? " as " : "",
                              owner ? owner : "");
    else
        text_table_print_line(out, "State:     %s", endings[run ? run->outcome : RUN_KILLED]);
    if (!owner && run && *run->message)
        text_table_print_line(out, "Reason:    %s", run->message);
}

static void print_summary(const struct sweep_status *status, const char *owner, FILE *out) {
    print_state(status->run, owner, out);
    fprintf(out, "Curves:    %zu complete, %zu unfinished, %zu failed\n",
            status->curves[CURVE_COMPLETE], status->curves[CURVE_PARTIAL],
            status->curves[CURVE_FAILED]);
    fprintf(out, "Points:    %zu done", status->points_done);
    if (status->points_left > 0)
        fprintf(out, ", about %.0f to go", status->points_left);
    fprintf(out, "\nFailures:  %zu\n", status->failures.count);
    if (isfinite(status->elapsed_s))
        print_duration(is_live(status) ? "Running:" : "Last run:", "", status->elapsed_s, "", out);
    if (isfinite(status->seconds_left) && status->points_left > 0)
        print_duration("Time left:", "about ", status->seconds_left,
                       is_live(status) ? "" : ", on as many workers", out);
    else if (status->curves[CURVE_PARTIAL] || owner)
        fputs("Time left: not known\n", out);
}

/* Of a run that is over, only the workers that something happened to. */
static bool is_worth_showing(const struct sweep_status *status,
                             const struct status_worker *worker) {
    return is_live(status) || worker->task || worker->device->state != DEVICE_WORKING;
}

void status_print(const struct sweep_status *status, const char *owner, enum format format,
                  FILE *out) {
    cJSON *summaries = cJSON_CreateArray(), *json_row = rows_add(summaries);
    add_summary(json_row, status, owner);
    cJSON *workers = cJSON_AddArrayToObject(json_row, "workers");
    for (size_t i = 0; i < status->workers.count; i++)
        if (format != FORMAT_TABLE || is_worth_showing(status, &status->workers.at[i]))
            add_worker(workers, status, &status->workers.at[i]);
    cJSON *failures = cJSON_AddArrayToObject(json_row, "failures");
    for (size_t i = 0; i < status->failures.count; i++)
        add_failure(failures, &status->failures.at[i]);
    if (format == FORMAT_JSON) {
        rows_print_json(json_row, out);
    } else if (format == FORMAT_CSV) {
        rows_print_csv(summaries, csv_keys, COUNT_OF(csv_keys), out);
    } else {
        print_summary(status, owner, out);
        rows_print_table("Workers", workers, worker_columns, WORKERS_SHOWN, out);
        rows_print_table("Failures", failures, failure_columns, FAILURES_SHOWN, out);
    }
    cJSON_Delete(summaries);
}
