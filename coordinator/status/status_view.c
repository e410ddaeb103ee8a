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

static const struct sheet_column worker_columns[] = {
    {"rank", NULL, STYLE_PLAIN, HOIST_NEVER},        {"host", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"device", NULL, STYLE_PLAIN, HOIST_NEVER},      {"state", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"curve", NULL, STYLE_PLAIN, HOIST_NEVER},       {"batch", NULL, STYLE_PLAIN, HOIST_NEVER},
    {"busy_s", "seconds", STYLE_PLAIN, HOIST_NEVER}, {0},
};

static const struct sheet_column failure_columns[] = {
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
        return worker->flight ? "working" : "idle";
    return worker->flight ? "interrupted" : "ended";
}

static void add_worker(cJSON *rows, const struct sweep_status *status,
                       const struct status_worker *worker) {
    cJSON *row = fleet_add_row(rows);
    const struct flight *flight = worker->flight;
    char *label = worker->curve ? curve_label(worker->curve) : NULL;
    double now = status->run->started + status->elapsed_s;
    cJSON_AddNumberToObject(row, "rank", (double)worker->device->rank);
    cJSON_AddStringToObject(row, "host", worker->device->host);
    cJSON_AddStringToObject(row, "device", worker->device->device);
    cJSON_AddStringToObject(row, "state", state_of(status, worker));
    fleet_add_text(row, "curve", label);
    fleet_add_nonzero(row, "batch", flight ? flight->batch : 0);
    cJSON_AddNumberToObject(
        row, "busy_s", flight && is_live(status) ? round(fmax(now - flight->started, 0)) : NAN);
    free(label);
}

static void add_failure(cJSON *rows, const struct status_failure *failure) {
    cJSON *row = fleet_add_row(rows);
    const struct point *point = failure->point;
    const char *message = point ? point->message : failure->curve->message;
    char *reason = remarks_reason(message, failure->curve);
    fleet_add_identity(row, failure->curve);
    fleet_add_nonzero(row, "batch", point ? point->batch : 0);
    cJSON_AddStringToObject(row, "status",
                            point_status_names[point ? point->status : POINT_FAILED]);
    fleet_add_text(row, "host", point ? point->host : NULL);
    fleet_add_text(row, "message", message);
    fleet_add_text(row, "reason", reason);
    fleet_add_text(row, "log", point ? point->log : NULL);
    free(reason);
}

static void add_summary(cJSON *facts, const struct sweep_status *status, const char *owner) {
    const struct run *run = status->run;
    int64_t outcome = owner ? RUN_RUNNING : run ? run->outcome : RUN_KILLED;
    cJSON_AddStringToObject(facts, "state", run_outcome_names[outcome]);
    fleet_add_text(facts, "message", run && !owner ? run->message : NULL);
    fleet_add_text(facts, "run", run ? run->id : NULL);
    fleet_add_text(facts, "owner", owner);
    fleet_add_text(facts, "slurm_job", run ? run->slurm_job : NULL);
    cJSON_AddNumberToObject(facts, "started", run ? run->started : NAN);
    cJSON_AddNumberToObject(facts, "elapsed_s", status->elapsed_s);
    cJSON_AddNumberToObject(facts, "points_done", (double)status->points_done);
    cJSON_AddNumberToObject(facts, "points_left", status->points_left);
    cJSON_AddNumberToObject(facts, "seconds_left", status->seconds_left);
    cJSON *curves = cJSON_AddObjectToObject(facts, "curves");
    for (size_t i = 0; i < COUNT_OF(status->curves); i++)
        cJSON_AddNumberToObject(curves, curve_status_names[i], (double)status->curves[i]);
    cJSON_AddNumberToObject(facts, "failure_count", (double)status->failures.count);
}

static void print_duration(const char *heading, const char *before, double seconds,
                           const char *after, FILE *out) {
    char *duration = text_duration(seconds);
    fprintf(out, "%-11s%s%s%s\n", heading, before, duration, after);
    free(duration);
}

static void print_state(const struct run *run, const char *owner, FILE *out) {
    if (owner || (run && run->outcome == RUN_RUNNING))
        sheet_print_line(out, "State:     running%s%s", owner ? " as " : "", owner ? owner : "");
    else
        sheet_print_line(out, "State:     %s", endings[run ? run->outcome : RUN_KILLED]);
    if (!owner && run && *run->message)
        sheet_print_line(out, "Reason:    %s", run->message);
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
    return is_live(status) || worker->flight || worker->device->state != DEVICE_WORKING;
}

void fleet_print_status(const struct sweep_status *status, const char *owner, enum format format,
                        FILE *out) {
    cJSON *summaries = cJSON_CreateArray(), *facts = fleet_add_row(summaries);
    add_summary(facts, status, owner);
    cJSON *workers = cJSON_AddArrayToObject(facts, "workers");
    for (size_t i = 0; i < status->workers.count; i++)
        if (format != FORMAT_TABLE || is_worth_showing(status, &status->workers.at[i]))
            add_worker(workers, status, &status->workers.at[i]);
    cJSON *failures = cJSON_AddArrayToObject(facts, "failures");
    for (size_t i = 0; i < status->failures.count; i++)
        add_failure(failures, &status->failures.at[i]);
    if (format == FORMAT_JSON) {
        fleet_print_json(facts, out);
    } else if (format == FORMAT_CSV) {
        fleet_print_csv(summaries, csv_keys, COUNT_OF(csv_keys), out);
    } else {
        print_summary(status, owner, out);
        fleet_print_table("Workers", workers, worker_columns, WORKERS_SHOWN, out);
        fleet_print_table("Failures", failures, failure_columns, FAILURES_SHOWN, out);
    }
    cJSON_Delete(summaries);
}
