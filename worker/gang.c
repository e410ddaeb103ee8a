#include "worker/gang.h"

#include <math.h>
#include <poll.h>

#include "worker/reply.h"

enum {
    MAX_WARNINGS = 8
};

cJSON *gang_new_call(enum call_op op) {
    cJSON *call = message_new(MESSAGE_CALL);
    cJSON_AddNumberToObject(call, "op", op);
    return call;
}

cJSON *gang_new_question(const char *op, double seconds) {
    cJSON *call = gang_new_call(CALL_ASK);
    cJSON_AddStringToObject(cJSON_AddObjectToObject(call, "request"), "op", op);
    if (!isnan(seconds))
        cJSON_AddNumberToObject(call, "seconds", seconds);
    return call;
}

static void send_call(const struct gang *gang, const cJSON *call, size_t index) {
    const struct inbox *inbox = gang->self->inbox;
    cJSON *copy = cJSON_Duplicate(call, true);
    cJSON_AddNumberToObject(copy, "number", (double)inbox->task);
    cJSON_AddNumberToObject(copy, "serial", (double)inbox->serial);
    cJSON_AddNumberToObject(copy, "index", (double)index);
    inbox_send(inbox, (int)gang->task->members.at[index], THREAD_WORKER, copy);
}

static void gather_remarks(struct gang *gang) {
    const struct inbox *inbox = gang->self->inbox;
    for (size_t i = 0; i < inbox->replies.count; i++) {
        const char *warning = json_text(gang_reply(gang, i), "warning", "");
        if (*warning && gang->warnings.count < MAX_WARNINGS &&
            !strings_has(&gang->warnings, warning))
            strings_add(&gang->warnings, warning);
        if (i > 0)
            reply_merge_notes(inbox->replies.at[0], gang_reply(gang, i));
    }
}

/* Serves the first member's own part, and waits for the others. Each has a watchdog of its own, and
 * the coordinator cancels the task if one's whole rank falls silent. */
static const cJSON *finish_call(struct gang *gang, cJSON *call) {
    struct inbox *inbox = gang->self->inbox;
    inbox_add_reply(inbox, 0, member_serve(gang->self, call, 0));
    cJSON_Delete(call);
    for (size_t i = 1; i < inbox->replies.count; i++) {
        for (inbox_check(inbox); !inbox->replies.at[i]; inbox_check(inbox)) {
            if (member_must_abandon(gang->self))
                inbox_add_reply(inbox, i, reply_failure("cancelled", "cancelled"));
            else
                poll(&(struct pollfd){inbox->mail->in.fd, POLLIN, 0}, 1, 50);
        }
    }
    if (!inbox->failure)
        gather_remarks(gang);
    return inbox->failure;
}

const cJSON *gang_call(struct gang *gang, cJSON *call) {
    inbox_expect_replies(gang->self->inbox, gang_size(gang));
    for (size_t i = 1; i < gang_size(gang); i++)
        send_call(gang, call, i);
    return finish_call(gang, call);
}

const cJSON *gang_reply(const struct gang *gang, size_t index) {
    return gang->self->inbox->replies.at[index];
}

int64_t gang_share(const struct gang *gang, int64_t batch, size_t index) {
    int64_t size = (int64_t)gang_size(gang);
    return gang->task->linked ? batch : batch / size + ((int64_t)index < batch % size);
}

const cJSON *gang_prepare(struct gang *gang, int64_t batch) {
    cJSON *call = gang_new_question("prepare", NAN);
    inbox_expect_replies(gang->self->inbox, gang_size(gang));
    for (size_t i = gang_size(gang); i-- > 0;) {
        json_set(json_get(call, "request"), "batch",
                 cJSON_CreateNumber((double)gang_share(gang, batch, i)));
        if (i > 0)
            send_call(gang, call, i);
    }
    gang->used = true;
    return finish_call(gang, call);
}

bool gang_is_loaded(struct gang *gang) {
    cJSON *call = gang_new_call(CALL_HOLDS);
    cJSON_AddStringToObject(call, "id", gang->task->id);
    bool loaded = !gang_call(gang, call);
    for (size_t i = 0; loaded && i < gang_size(gang); i++)
        loaded = json_flag(gang_reply(gang, i), "loaded", false);
    return loaded;
}

/* Adds the first member's id for the gang, if it has one, to the call that loads. */
static const cJSON *add_gang_id(struct gang *gang, cJSON *load) {
    inbox_expect_replies(gang->self->inbox, 1);
    const cJSON *failure = finish_call(gang, gang_new_question("gang_id", NAN));
    if (!failure)
        cJSON_AddStringToObject(load, "gang_id", json_text(gang_reply(gang, 0), "id", ""));
    return failure && reply_is_error(failure, "unsupported") ? NULL : failure;
}

const cJSON *gang_load(struct gang *gang) {
    cJSON_Delete(gang->loaded);
    gang->loaded = NULL;
    gang->used = false;
    cJSON *start = gang_new_call(CALL_START), *load = gang_new_call(CALL_LOAD);
    json_set(start, "task", record_to_json(&task_type, gang->task));
    const cJSON *failure = gang_call(gang, start);
    if (!failure && gang_size(gang) > 1)
        failure = add_gang_id(gang, load);
    if (failure) {
        cJSON_Delete(load);
        return failure;
    }
    failure = gang_call(gang, load);
    if (!failure)
        gang->loaded = cJSON_Duplicate(gang_reply(gang, 0), true);
    return failure;
}

void gang_end(struct gang *gang) {
    cJSON *call = gang_new_call(CALL_END);
    inbox_expect_replies(gang->self->inbox, 0);
    for (size_t i = 1; i < gang_size(gang); i++)
        send_call(gang, call, i);
    cJSON_Delete(member_serve(gang->self, call, 0));
    cJSON_Delete(call);
}
