#include "coordinator/status/status_view.h"

#include <math.h>
#include <time.h>

#include "coordinator/analysis/remarks.h"
#include "coordinator/output/json_row.h"
#include "coordinator/output/table.h"

enum {
    PARTS_SHOWN = 64,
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

static const struct column part_columns[] = {
    {.key = "on"},
    {.key = "part"},
    {"slurm_job", .name = "job"},
    {.key = "state"},
    {"slurm_state", .name = "Slurm"},
    {"device_class", .name = "class"},
    {"ends", .name = "expected end"},
    {"message", .name = "cause"},
    {0},
};

static const struct column worker_columns[] = {
    {.key = "part"},
    {"slurm_job", .name = "job"},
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
    "curves.complete curves.partial curves.failed failure_count slurm_state expected_end";

static bool is_live(const struct sweep_status *status) {
    return status->run && status->run->outcome == RUN_RUNNING;
}

static const char *state_of(const struct status_worker *worker) {
    if (worker->device->state != DEVICE_WORKING)
        return device_state_names[worker->device->state];
    if (worker->live)
        return worker->task ? "working" : "idle";
    return worker->task ? "interrupted" : "ended";
}

/* A part's job as squeue shows it; else NULL. The caller frees it. */
static char *job_of(const struct run *run) {
    if (!run->shards)
        return NULL;
    return *run->slurm_array ? text_format("%s_%lld", run->slurm_array, (long long)run->shard)
                             : text_copy(run->slurm_job);
}

static void add_worker(cJSON *rows, const struct status_worker *worker) {
    cJSON *row = json_append_object(rows);
    char *label = worker->curve ? curve_label(worker->curve) : NULL;
    char *job = job_of(worker->run);
    json_row_number(row, "part", worker->run->shards ? (double)worker->run->shard : NAN);
    json_row_text(row, "slurm_job", job);
    json_row_number(row, "rank", (double)worker->device->rank);
    cJSON_AddStringToObject(row, "host", worker->device->host);
    cJSON_AddStringToObject(row, "device", worker->device->device);
    json_row_text(row, "state", state_of(worker));
    json_row_text(row, "curve", label);
    json_row_count(row, "batch", worker->task ? worker->task->batch : 0);
    json_row_number(row, "busy_s", round(worker->busy_s));
    json_row_text(row, "message", worker->device->message);
    free(label);
    free(job);
}

struct local_time {
    char text[64]; /* empty if it is not known */
};

static struct local_time local_time_of(double seconds) {
    struct local_time shown = {""};
    struct tm fields;
    if (seconds > 0 && seconds < 1e11 && localtime_r(&(time_t){(time_t)seconds}, &fields))
        strftime(shown.text, sizeof shown.text, "%a %F %H:%M %Z", &fields);
    return shown;
}

static void add_part(cJSON *rows, const struct status_part *part, enum format format) {
    cJSON *row = json_append_object(rows);
    const struct run *run = part->run;
    char *classes = run ? latest_parts_classes(run) : NULL;
    char *job = run                    ? job_of(run)
                : !part->set->job      ? NULL
                : part->set->count > 1 ? text_format("%s_%zu", part->job.id, part->index)
                                       : text_copy(part->job.id);
    bool repeats = format == FORMAT_TABLE && part->index && part->set->job && *part->set->name;
    json_row_text(row, "on", repeats ? " " : part->set->job ? part->set->job->on : NULL);
    json_row_number(row, "part", (double)part->index);
    json_row_text(row, "slurm_job", job);
    json_row_text(row, "state", part->state);
    json_row_text(row, "device_class", classes ? classes : part->set->job ? NULL : part->set->name);
    json_row_text(row, "run", run ? run->id : NULL);
    json_row_number(row, "seconds_left", part->times.seconds_left);
    json_row_number(row, "expected_end", part->times.expected_end);
    bool queued = part->job.phase == SLURM_QUEUED && !text_equal(part->job.reason, "None");
    json_row_text(row, "slurm_state", part->job.state);
    json_row_text(row, "message", queued ? part->job.reason : run ? run->message : NULL);
    if (format == FORMAT_TABLE)
        cJSON_AddStringToObject(row, "ends", local_time_of(part->times.expected_end).text);
    free(job);
    free(classes);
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
                  status->state_of_parts ? status->state_of_parts
                  : active               ? active
                                         : run_outcome_names[run ? run->outcome : RUN_KILLED]);
    json_row_text(summary, "message", run && !active ? run->message : NULL);
    json_row_text(summary, "run", run ? run->id : NULL);
    json_row_text(summary, "owner", activity->owner);
    json_row_text(summary, "slurm_job", activity->job.phase ? job : run ? run->slurm_job : NULL);
    json_row_text(summary, "slurm_state", activity->job.phase ? activity->job.state : NULL);
    json_row_number(summary, "started", run ? run->started : NAN);
    json_row_number(summary, "elapsed_s", status->times.elapsed_s);
    json_row_number(summary, "points_done", (double)status->points_done);
    json_row_number(summary, "points_left", status->times.points_left);
    json_row_number(summary, "seconds_left", status->times.seconds_left);
    json_row_number(summary, "expected_end", status->times.expected_end);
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
    if (run && run_is_done(run))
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

static void print_state_of_parts(const struct sweep_status *status, FILE *out) {
    size_t done = 0;
    bool active = false, fresh = false;
    for (size_t i = 0; i < status->parts.count; i++) {
        const struct status_part *part = &status->parts.at[i];
        done += part->run && run_is_done(part->run);
        active = active || part->job.phase || text_equal(part->state, "running");
        fresh = fresh || (part->run && was_fresh(part->run));
    }
    const char *state = status->state_of_parts;
    bool finding = text_equal(state, "finding"), open = !finding && !text_equal(state, "done");
    format_print_line(out, "State:     %s%s%s", finding ? outcome_texts[RUN_FINDING] : state,
                      open && !active ? "; submit or run it again to finish the rest" : "",
                      open && !active && fresh ? ", without --fresh" : "");
    fprintf(out, "Parts:     %zu of %zu done\n", done, status->parts.count);
}

static void print_summary(const struct sweep_status *status, const struct activity *activity,
                          FILE *out) {
    const char *active = activity_state(activity);
    const struct slurm_job *job = &activity->job;
    if (status->parts.count)
        print_state_of_parts(status, out);
    else if (job->phase == SLURM_QUEUED && !activity->owner)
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
    if (status->times.points_left > 0)
        fprintf(out, ", about %.0f to go", status->times.points_left);
    fprintf(out, "\nFailures:  %zu\n", status->failures.count);
    if (isfinite(status->times.elapsed_s))
        print_duration(is_live(status) ? "Running:" : "Last run:", "", status->times.elapsed_s, "",
                       out);
    if (isfinite(status->times.seconds_left) && status->times.points_left > 0)
        print_duration("Time left:", "about ", status->times.seconds_left,
                       is_live(status) ? "" : ", with the same number of workers", out);
    else if (status->curves[CURVE_PARTIAL] || active)
        fputs("Time left: not known\n", out);
    if (isfinite(status->times.expected_end))
        fprintf(out, "Ends:      about %s\n", local_time_of(status->times.expected_end).text);
    for (size_t i = 0; i < status->missing->count; i++)
        format_print_line(out, "Missing:   %s", status->missing->at[i]);
}

/* Once a run has ended, only the workers that were interrupted or taken out are listed. */
static bool is_worth_showing(const struct status_worker *worker) {
    return worker->live || worker->task || worker->device->state != DEVICE_WORKING;
}

void status_print(const struct sweep_status *status, const struct activity *activity,
                  enum format format, FILE *out) {
    cJSON *summaries = cJSON_CreateArray(), *summary = json_append_object(summaries);
    add_summary(summary, status, activity);
    cJSON *workers = cJSON_AddArrayToObject(summary, "workers");
    for (size_t i = 0; i < status->workers.count; i++)
        if (format != FORMAT_TABLE || is_worth_showing(&status->workers.at[i]))
            add_worker(workers, &status->workers.at[i]);
    cJSON *failures = cJSON_AddArrayToObject(summary, "failures");
    for (size_t i = 0; i < status->failures.count; i++)
        add_failure(failures, &status->failures.at[i]);
    cJSON *parts = cJSON_AddArrayToObject(summary, "parts");
    for (size_t i = 0; i < status->parts.count; i++)
        add_part(parts, &status->parts.at[i], format);
    json_row_put(summary, "missing", json_from_strings(status->missing));
    if (format == FORMAT_JSON) {
        format_print_json(summary, out);
    } else if (format == FORMAT_CSV) {
        table_print_rows_csv(summaries, csv_keys, out);
    } else {
        print_summary(status, activity, out);
        table_print_rows("Parts", parts, part_columns, PARTS_SHOWN, out);
        table_print_rows("Workers", workers, worker_columns, WORKERS_SHOWN, out);
        table_print_rows("Failures", failures, failure_columns, FAILURES_SHOWN, out);
    }
    cJSON_Delete(summaries);
}
