#include "coordinator/sweep/event_loop.h"

#include <math.h>
#include <signal.h>

#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/analysis/outputs.h"
#include "coordinator/sweep/replaced.h"
#include "coordinator/sweep/result_handler.h"
#include "coordinator/sweep/task_log.h"

/* How often Slurm is asked when the job ends. */
static const double JOB_END_PERIOD_S = 60;

struct pass {
    struct event_loop *loop;
    struct error *error; /* once it is set, no more tasks start */
    const struct plan *plan;
    struct schedule *schedule;
    struct result_handler handler;
    int64_t task_offset;        /* each schedule numbers its tasks from the start again */
    VEC(struct message) unsent; /* held until the journal has what they say */
};

static struct device *device_of(const struct pass *pass, int rank) {
    return assignment_device(pass->loop->assignment, rank);
}

static void on_start(void *context, const struct scheduled_task *scheduled) {
    struct pass *pass = context;
    struct event_loop *loop = pass->loop;
    loop->last_task = pass->task_offset + scheduled->number;
    task_log_start(loop->recorder, scheduled);
    struct task *task = task_builder_build(&loop->builder, scheduled);
    if (isfinite(deadline_time(&loop->deadline)))
        task->time_left_s = deadline_time(&loop->deadline) - clock_now();
    vec_push(&pass->unsent, (struct message){MESSAGE_TASK, scheduled->members.at[0],
                                             loop->last_task, .task = task});
}

static void on_cancel(void *context, const struct scheduled_task *scheduled) {
    struct pass *pass = context;
    bool member_lost = false;
    for (size_t i = 0; i < scheduled->members.count; i++)
        member_lost |= device_is_lost(device_of(pass, scheduled->members.at[i]));
    if (member_lost)
        task_log_end(pass->loop->recorder, scheduled, false);
    struct message message = message_new(MESSAGE_CANCEL, scheduled->members.at[0]);
    message.number = pass->task_offset + scheduled->number;
    message.cancel->at_once = member_lost;
    vec_push(&pass->unsent, message);
}

static void on_role_changed(void *context, struct point *point) {
    const struct pass *pass = context;
    if (*point->id)
        recorder_update(pass->loop->recorder, &point_type, point);
}

static void on_ended(void *context, void *planned, const char *stop_reason) {
    struct pass *pass = context;
    result_handler_end_curve(&pass->handler, planned, stop_reason);
}

void event_loop_exclude(struct event_loop *loop, int rank, enum device_state state,
                        const char *why) {
    struct device *device = assignment_device(loop->assignment, rank);
    device->state = state;
    record_set_text(&device->message, why);
    char *warning = assignment_describe_loss(device);
    log_warning("%s", warning);
    free(warning);
    recorder_update(loop->recorder, &device_type, device);
    /* Its probe would hold on to the device, and may be waiting for the rest of a gang. */
    if (state != DEVICE_SLOW)
        transport_send(loop->heartbeat->transport, message_new(MESSAGE_STOP, rank));
}

static void on_retired(void *context, int rank) {
    const struct pass *pass = context;
    event_loop_exclude(pass->loop, rank, DEVICE_RETIRED,
                       "points that fail there work on other devices");
}

static void on_trace(void *context, void *owner, const char *line) {
    (void)context;
    const struct curve_plan *planned = owner;
    char *label = planned ? curve_label(planned->curve) : text_copy("scheduler");
    log_info("trace: %s: %s", label, line);
    free(label);
}

static void open_schedule(struct pass *pass, const struct plan *plan, enum need need) {
    const struct event_loop *loop = pass->loop;
    const struct rank_info *ranks = loop->assignment->ranks.at;
    struct schedule *schedule = pass->schedule =
        schedule_new((struct schedule_hooks){pass, on_start, on_cancel, on_role_changed, on_ended,
                                             on_retired, loop->verbose ? on_trace : NULL});
    schedule_set_deadline(schedule, clock_now(), deadline_time(&loop->deadline));
    for (int rank = 0; rank < loop->heartbeat->size; rank++)
        schedule_add_worker(schedule, ranks[rank].device_class, ranks[rank].host);
    for (int rank = 0; rank < loop->heartbeat->size; rank++) {
        if (ranks[rank].device->state == DEVICE_SLOW)
            schedule_restrict_to_pinned(schedule, rank);
        else if (ranks[rank].device->state != DEVICE_WORKING)
            schedule_remove_worker(schedule, rank);
    }
    for (size_t i = 0; i < plan->count; i++) {
        struct curve_plan *planned = plan->at[i];
        if (planned->need != need || planned->source->changed_file)
            continue;
        struct curve_settings settings = curve_plan_settings(planned);
        const struct points none = {0};
        planned->state = schedule_add_curve(
            schedule, &settings, need == NEED_VERIFYING ? &none : &planned->curve->points);
    }
    task_log_isolate_suspects(loop->recorder->results, plan);
}

/* The journal is written first, so a restart knows every task that a worker may have started. */
static void dispatch(struct pass *pass) {
    const struct event_loop *loop = pass->loop;
    if (!pass->error->status && !loop->heartbeat->signal &&
        clock_now() < deadline_time(&loop->deadline))
        schedule_dispatch(pass->schedule, clock_now());
    bool journalled = recorder_commit(loop->recorder, pass->error);
    for (size_t i = 0; i < pass->unsent.count; i++) {
        if (journalled)
            transport_send(loop->heartbeat->transport, pass->unsent.at[i]);
        else
            message_free(&pass->unsent.at[i]);
    }
    pass->unsent.count = 0;
}

static void drop_worker(struct pass *pass, int rank, enum device_state state, const char *why) {
    if (device_is_lost(device_of(pass, rank)))
        return;
    event_loop_exclude(pass->loop, rank, state, why);
    schedule_remove_worker(pass->schedule, rank);
}

/* Whether rank 0 cannot make the task's folders either. */
static bool is_unwritable_here(const struct pass *pass, const struct scheduled_task *scheduled) {
    struct task *task = task_builder_build(&pass->loop->builder, scheduled);
    struct error ignored = {0};
    bool made = file_make_folders(pass->loop->builder.log_dir, &ignored) &&
                file_make_folders(task->cache_dir, &ignored);
    record_free(&task_type, task);
    return !made;
}

static void take_unwritable(struct pass *pass, const struct scheduled_task *scheduled,
                            const struct reply *failure) {
    if (is_unwritable_here(pass, scheduled))
        error_record(pass->error, STATUS_CANNOT_WRITE, "%s", failure->message);
    else
        drop_worker(pass, (int)failure->device->rank, DEVICE_RETIRED, failure->message);
}

static void take_result(struct pass *pass, struct message message) {
    const struct scheduled_task *scheduled = schedule_running(pass->schedule, message.rank);
    if (!scheduled || scheduled->members.at[0] != message.rank ||
        pass->task_offset + scheduled->number != message.number)
        return;
    const struct curve_plan *planned = scheduled->owner;
    if (replaced_check(pass->plan, planned->source, pass->schedule, pass->loop->recorder))
        while (message.result->points.count)
            record_free(&point_type, message.result->points.at[--message.result->points.count]);
    if (message.result->unwritable)
        take_unwritable(pass, scheduled, message.result->unwritable);
    /* If that has dropped the leader, its task is gone. */
    if (!pass->error->status && schedule_running(pass->schedule, message.rank))
        result_handler_take(&pass->handler, pass->schedule, scheduled, message.result);
}

static void drop_lost(struct pass *pass) {
    for (int rank; (rank = heartbeat_take_lost(pass->loop->heartbeat)) >= 0;) {
        const struct rank_report *report = heartbeat_report(pass->loop->heartbeat, rank);
        drop_worker(pass, rank, report->state, report->why);
    }
}

static const char *signal_name(int signal) {
    return signal == SIGUSR1  ? "SIGUSR1"
           : signal == SIGINT ? "SIGINT"
           : signal == SIGHUP ? "SIGHUP"
                              : "SIGTERM";
}

static bool follow_job_end(struct pass *pass, double max_age_s) {
    struct deadline *deadline = &pass->loop->deadline;
    bool moved = deadline_follow_job(deadline, max_age_s);
    if (moved)
        schedule_set_deadline(pass->schedule, clock_now(), deadline_time(deadline));
    return moved;
}

/* Sets the error if the pass ends early. `grace_end` is NAN until SIGUSR1 has come. */
static bool is_over(struct pass *pass, double *grace_end) {
    struct schedule_progress progress = schedule_progress(pass->schedule);
    if (!progress.open_curves || pass->error->status)
        return true;
    int signal = pass->loop->heartbeat->signal;
    if (signal == SIGUSR1 && isnan(*grace_end))
        *grace_end = deadline_after_warning(&pass->loop->deadline);
    double now = clock_now(), end = deadline_time(&pass->loop->deadline);
    if (signal)
        end = fmin(end, signal == SIGUSR1 ? *grace_end : now);
    /* A worker whose task was cancelled will be free soon, and may then take an open curve. */
    bool waits = (progress.running || (progress.cancelled && !signal)) && now < end;
    /* Before the run gives up, it makes sure that the job's limit has not been extended. */
    if ((!signal && follow_job_end(pass, waits ? JOB_END_PERIOD_S : 0)) || waits)
        return false;
    pass->loop->out_of_time = !signal;
    if (signal)
        error_record(pass->error, STATUS_STOPPED, "stopped by %s", signal_name(signal));
    else
        error_record(pass->error, STATUS_STOPPED, "stopped %s %s",
                     now < end ? "since no further point can finish within" : "at",
                     deadline_name(&pass->loop->deadline));
    return true;
}

void event_loop_run(struct event_loop *loop, const struct plan *plan, enum need need,
                    struct error *error) {
    struct pass pass = {loop, error, plan, .task_offset = loop->last_task,
                        .handler = {loop->assignment, loop->recorder, .meter = loop->meter}};
    open_schedule(&pass, plan, need);
    double grace_end = NAN;
    for (dispatch(&pass); !is_over(&pass, &grace_end); dispatch(&pass)) {
        struct message message;
        if (heartbeat_receive(loop->heartbeat, &message)) {
            /* A signal to stop may reach the probes too, so ignore the crashes that follow. */
            int signal = loop->heartbeat->signal;
            if (message.type == MESSAGE_RESULT && (!signal || signal == SIGUSR1))
                take_result(&pass, message);
            message_free(&message);
        } else {
            transport_wait(loop->heartbeat->transport);
        }
        drop_lost(&pass);
        progress_update(loop->meter, pass.schedule, loop->recorder);
        recorder_tend(loop->recorder, loop->verbose, error);
    }
    if (error->status == STATUS_STOPPED)
        progress_note_estimate(pass.schedule, loop->recorder);
    schedule_free(pass.schedule);
    for (size_t i = 0; i < plan->count; i++) {
        plan->at[i]->state = NULL;
        outputs_watch_free(&plan->at[i]->outputs);
    }
    result_handler_free(&pass.handler);
    free(pass.unsent.at);
}
