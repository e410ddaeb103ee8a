#include "coordinator/status/status_view.h"

#include <math.h>

#include "coordinator/analysis/remarks.h"
#include "coordinator/output/json_row.h"
#include "coordinator/output/table.h"

enum {
    WORKERS_SHOWN = 64,
    FAILURES_SHOWN = 20
};

static const char *const outcome_texts[] = {
    [RUN_DONE] = "done",
    [RUN_FINDING] = "done, with a finding; see `batchsweep report` or `batchsweep health`",
    [RUN_STOPPED] = "stopped early",
    [RUN_FAILED] = "failed",
    [RUN_KILLED] = "killed",
};

static const struct column worker_columns[] = {
    {.key = "rank"},
    {.key = "host"},
    {.key = "device"},
    {.key = "state"},
    {.key = "curve"},
    {.key = "batch"},
    {"busy_s", .name = "seconds"},
    {"message", .name = "cause"},
    {0},
};

static const struct column failure_columns[] = {
    {"label", .name = "curve"},
    {.key = "batch"},
    {.key = "status"},
    {.key = "host"},
    {.key = "reason"},
    {.key = "log"},
    {0},
};

static const char csv_keys[] =
    "state message run owner slurm_job started elapsed_s points_done points_left seconds_left "
    "curves.complete curves.partial curves.failed failure_count slurm_state";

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
    cJSON *row = json_append_object(rows);
    const struct task_record *task = worker->task;
    char *label = worker->curve ? curve_label(worker->curve) : NULL;
    double now = status->run->started + status->elapsed_s;
    json_row_number(row, "rank", (double)worker->device->rank);
    cJSON_AddStringToObject(row, "host", worker->device->host);
    cJSON_AddStringToObject(row, "device", worker->device->device);
    json_row_text(row, "state", state_of(status, worker));
    json_row_text(row, "curve", label);
    json_row_count(row, "batch", task ? task->batch : 0);
    json_row_number(row, "busy_s",
                    task && is_live(status) ? round(fmax(now - task->started, 0)) : NAN);
    json_row_text(row, "message", worker->device->message);
    free(label);
}

static void add_failure(cJSON *rows, const struct status_failure *failure) {
    cJSON *row = json_append_object(rows);
    const struct point *point = failure->point;
    const char *message = point ? point->message : failure->curve->message;
    char *reason = remarks_reason(message, failure->curve);
    json_row_identity(row, failure->curve);
    json_row_count(row, "batch", point ? point->batch : 0);
    json_row_text(row, "status", point_status_names[point ? point->status : POINT_FAILED]);
    json_row_text(row, "host", point ? point->host : NULL);
    json_row_text(row, "message", message);
    json_row_text(row, "reason", reason);
    json_row_text(row, "log", point ? point->log : NULL);
    free(reason);
}

static void add_summary(cJSON *summary, const struct sweep_status *status,
                        const struct activity *activity) {
    const struct run *run = status->run;
    const char *active = activity_state(activity), *job = activity->job.id;
    json_row_text(summary, "state",
                  active ? active : run_outcome_names[run ? run->outcome : RUN_KILLED]);
    json_row_text(summary, "message", run && !active ? run->message : NULL);
    json_row_text(summary, "run", run ? run->id : NULL);
    json_row_text(summary, "owner", activity->owner);
    json_row_text(summary, "slurm_job", activity->job.phase ? job : run ? run->slurm_job : NULL);
    json_row_text(summary, "slurm_state", activity->job.phase ? activity->job.state : NULL);
    json_row_number(summary, "started", run ? run->started : NAN);
    json_row_number(summary, "elapsed_s", status->elapsed_s);
    json_row_number(summary, "points_done", (double)status->points_done);
    json_row_number(summary, "points_left", status->points_left);
    json_row_number(summary, "seconds_left", status->seconds_left);
    cJSON *curves = cJSON_AddObjectToObject(summary, "curves");
    for (size_t i = 0; i < COUNT_OF(status->curves); i++)
        json_row_number(curves, curve_status_names[i], (double)status->curves[i]);
    json_row_number(summary, "failure_count", (double)status->failures.count);
}

static void print_duration(const char *heading, const char *before, double seconds,
                           const char *after, FILE *out) {
    char *duration = text_duration(seconds);
    fprintf(out, "%-11s%s%s%s\n", heading, before, duration, after);
    free(duration);
}

static bool was_fresh(const struct run *run) {
    cJSON *command = cJSON_Parse(run->command);
    struct strings words = {0};
    json_read_strings(command, &words);
    bool fresh = strings_has(&words, "--fresh");
    strings_free(&words);
    cJSON_Delete(command);
    return fresh;
}

static void print_outcome(const struct run *run, FILE *out) {
    int64_t outcome = run ? run->outcome : RUN_KILLED;
    if (outcome == RUN_DONE || outcome == RUN_FINDING)
        format_print_line(out, "State:     %s", outcome_texts[outcome]);
    else if (run && was_fresh(run))
        format_print_line(out, "State:     %s; to resume it, drop --fresh from the command",
                          outcome_texts[outcome]);
    else
        format_print_line(out, "State:     %s%s", outcome_texts[outcome],
                          outcome == RUN_FAILED ? "" : "; the same `run` command resumes it");
    if (run && *run->message)
        format_print_line(out, "Reason:    %s", run->message);
}

static void print_summary(const struct sweep_status *status, const struct activity *activity,
                          FILE *out) {
    const char *active = activity_state(activity);
    const struct slurm_job *job = &activity->job;
    if (job->phase == SLURM_QUEUED && !activity->owner)
        format_print_line(out, "State:     queued as Slurm job %s (%s)", job->id, job->reason);
    else if (activity->owner)
        format_print_line(out, "State:     %s as %s", active, activity->owner);
    else if (active)
        format_print_line(out, "State:     %s as Slurm job %s", active, job->id);
    else
        print_outcome(status->run, out);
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
                       is_live(status) ? "" : ", with the same number of workers", out);
    else if (status->curves[CURVE_PARTIAL] || active)
        fputs("Time left: not known\n", out);
}

/* Once a run has ended, only the workers that were interrupted or taken out are listed. */
static bool is_worth_showing(const struct sweep_status *status,
                             const struct status_worker *worker) {
    return is_live(status) || worker->task || worker->device->state != DEVICE_WORKING;
}

void status_print(const struct sweep_status *status, const struct activity *activity,
                  enum format format, FILE *out) {
    cJSON *summaries = cJSON_CreateArray(), *summary = json_append_object(summaries);
    add_summary(summary, status, activity);
    cJSON *workers = cJSON_AddArrayToObject(summary, "workers");
    for (size_t i = 0; i < status->workers.count; i++)
        if (format != FORMAT_TABLE || is_worth_showing(status, &status->workers.at[i]))
            add_worker(workers, status, &status->workers.at[i]);
    cJSON *failures = cJSON_AddArrayToObject(summary, "failures");
    for (size_t i = 0; i < status->failures.count; i++)
        add_failure(failures, &status->failures.at[i]);
    if (format == FORMAT_JSON) {
        format_print_json(summary, out);
    } else if (format == FORMAT_CSV) {
        table_print_rows_csv(summaries, csv_keys, out);
    } else {
        print_summary(status, activity, out);
        table_print_rows("Workers", workers, worker_columns, WORKERS_SHOWN, out);
        table_print_rows("Failures", failures, failure_columns, FAILURES_SHOWN, out);
    }
    cJSON_Delete(summaries);
}
