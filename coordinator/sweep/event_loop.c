/* The event loop. */
#include <math.h>
#include <signal.h>

#include "common/util/clock.h"
#include "common/util/log.h"
#include "coordinator/sweep/state.h"

/* After a signal, points in flight get this long to finish. */
static const double SIGNAL_GRACE_S = 2;

static void queue_for_worker(struct sweep *sweep, int rank, cJSON *body) {
    vec_push(&sweep->unsent, (struct message){rank, THREAD_WORKER, body});
}

static void on_start(void *context, const struct scheduled_task *scheduled) {
    struct sweep *sweep = context;
    sweep->last_number = sweep->first_number + scheduled->number;
    task_log_start(sweep, scheduled);
    queue_for_worker(sweep, scheduled->members.at[0], task_builder_task(sweep, scheduled));
}

static void on_cancel(void *context, const struct scheduled_task *scheduled) {
    struct sweep *sweep = context;
    bool member_lost = false;
    for (size_t i = 0; i < scheduled->members.count; i++)
        member_lost |= sweep_device(sweep, scheduled->members.at[i])->state >= DEVICE_RETIRED;
    if (member_lost)
        task_log_end(sweep, scheduled, false);
    cJSON *cancel = message_new(MESSAGE_CANCEL);
    cJSON_AddNumberToObject(cancel, "number", (double)(sweep->first_number + scheduled->number));
    cJSON_AddBoolToObject(cancel, "at_once", member_lost);
    queue_for_worker(sweep, scheduled->members.at[0], cancel);
}

static void on_role_changed(void *context, struct point *point) {
    if (*point->id)
        sweep_note(context, &point_type, point);
}

static void on_ended(void *context, void *planned, const char *stop_reason) {
    result_handler_curve_end(context, planned, stop_reason);
}

static void set_state(struct sweep *sweep, int rank, enum device_state state) {
    struct device *device = sweep_device(sweep, rank);
    device->state = state;
    sweep_note(sweep, &device_type, device);
    /* Its probe would hold the device, and may be waiting for the rest of a gang. */
    if (state != DEVICE_SLOW)
        queue_for_worker(sweep, rank, message_new(MESSAGE_STOP));
}

static void on_retired(void *context, int rank) {
    const struct device *device = sweep_device(context, rank);
    log_warning("%s (rank %d) is retired: what fails there works on other devices",
                place_of(device->host, device->device).text, rank);
    set_state(context, rank, DEVICE_RETIRED);
}

void event_loop_drop_worker(struct sweep *sweep, int rank, enum device_state state) {
    set_state(sweep, rank, state);
    if (sweep->schedule)
        schedule_remove_worker(sweep->schedule, rank);
}

static void open_schedule(struct sweep *sweep, const struct plan *plan, enum need need) {
    struct schedule *schedule = sweep->schedule = schedule_new((struct schedule_hooks){
        sweep, on_start, on_cancel, on_role_changed, on_ended, on_retired, NULL});
    sweep->first_number = sweep->last_number;
    schedule_set_deadline(schedule, clock_now(), sweep->deadline);
    for (size_t i = 0; i < sweep->assignment.ranks.count; i++)
        schedule_add_worker(schedule, sweep->assignment.ranks.at[i].device_class,
                            sweep->assignment.ranks.at[i].host);
    for (int rank = 0; rank < sweep->heartbeat->size; rank++) {
        enum device_state state = sweep_device(sweep, rank)->state;
        if (state == DEVICE_SLOW)
            schedule_keep_out(schedule, rank);
        else if (state != DEVICE_WORKING)
            schedule_remove_worker(schedule, rank);
    }
    for (size_t i = 0; i < plan->count; i++) {
        struct curve_plan *planned = plan->at[i];
        if (planned->need != need)
            continue;
        struct curve_settings settings = task_builder_settings(sweep, planned);
        const struct points none = {0};
        planned->state = schedule_add_curve(
            schedule, &settings, need == NEED_VERIFYING ? &none : &planned->curve->points);
    }
    task_log_isolate_suspects(sweep, plan);
}

static void close_schedule(struct sweep *sweep, const struct plan *plan) {
    schedule_free(sweep->schedule);
    sweep->schedule = NULL;
    for (size_t i = 0; i < plan->count; i++)
        plan->at[i]->state = NULL;
    while (sweep->unstored.count)
        record_free(&point_type, sweep->unstored.at[--sweep->unstored.count]);
}

/* No worker hears of anything that the journal does not hold. */
static void act(struct sweep *sweep) {
    if (!sweep->error->status && !sweep->heartbeat->signal && clock_now() < sweep->deadline)
        schedule_dispatch(sweep->schedule, clock_now());
    bool journalled = sweep_commit(sweep);
    for (size_t i = 0; i < sweep->unsent.count; i++) {
        const struct message *message = &sweep->unsent.at[i];
        if (journalled)
            transport_send(sweep->heartbeat->transport, message->rank, message->thread,
                           message->body);
        else
            cJSON_Delete(message->body);
    }
    sweep->unsent.count = 0;
}

static void drop_frozen(struct sweep *sweep) {
    for (int rank; (rank = heartbeat_take_frozen(sweep->heartbeat)) >= 0;) {
        const struct device *device = sweep_device(sweep, rank);
        log_warning("%s (rank %d) has been silent for %.0f s; its work goes to others",
                    place_of(device->host, device->device).text, rank, sweep->heartbeat->timeout_s);
        event_loop_drop_worker(sweep, rank, DEVICE_FROZEN);
    }
}

static const char *signal_name(int signal) {
    return signal == SIGUSR1 ? "SIGUSR1" : signal == SIGINT ? "SIGINT" : "SIGTERM";
}

/* Whether the pass is over; if that is early, the error says why. */
static bool is_over(struct sweep *sweep, double *end) {
    struct schedule_outlook outlook = schedule_outlook(sweep->schedule);
    int signal = sweep->heartbeat->signal;
    double now = clock_now();
    if (signal)
        *end = fmin(*end, signal == SIGUSR1 ? now + SIGNAL_GRACE_S : now);
    if (!outlook.open_curves || sweep->error->status)
        return true;
    /* Workers that are ending cancelled work may yet take what is open. */
    bool waits = outlook.running || (outlook.cancelled && !signal);
    if (waits && now < *end)
        return false;
    sweep->out_of_time = !signal;
    if (signal)
        error_record(sweep->error, STATUS_STOPPED, "stopped by %s", signal_name(signal));
    else
        error_record(sweep->error, STATUS_STOPPED, "stopped %s the time limit",
                     now < *end ? "since no further point can finish within" : "at");
    return true;
}

void event_loop_run(struct sweep *sweep, const struct plan *plan, enum need need) {
    if (sweep->error->status)
        return;
    open_schedule(sweep, plan, need);
    double end = sweep->deadline;
    for (act(sweep); !is_over(sweep, &end);) {
        struct message message;
        if (!heartbeat_receive(sweep->heartbeat, &message)) {
            transport_wait(sweep->heartbeat->transport);
        } else {
            /* A launcher's SIGTERM may reach the probes too, and then their deaths mean nothing. */
            if (sweep->heartbeat->signal != SIGTERM && message_type(message.body) == MESSAGE_RESULT)
                result_handler_result(sweep, message.rank, message.body);
            cJSON_Delete(message.body);
        }
        drop_frozen(sweep);
        progress_update(sweep);
        act(sweep);
    }
    close_schedule(sweep, plan);
}
