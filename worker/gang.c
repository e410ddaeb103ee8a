#include "worker/gang.h"

#include <math.h>
#include <poll.h>

#include "worker/reply.h"

enum {
    MOST_WARNINGS = 8
};

cJSON *team_new_call(enum call_op op) {
    cJSON *call = message_new(MESSAGE_CALL);
    cJSON_AddNumberToObject(call, "op", op);
    return call;
}

cJSON *team_new_question(const char *op, double seconds) {
    cJSON *call = team_new_call(CALL_ASK);
    cJSON_AddStringToObject(cJSON_AddObjectToObject(call, "request"), "op", op);
    if (!isnan(seconds))
        cJSON_AddNumberToObject(call, "seconds", seconds);
    return call;
}

static void send_call(const struct team *team, const cJSON *call, size_t index) {
    const struct inbox *inbox = team->self->inbox;
    cJSON *copy = cJSON_Duplicate(call, true);
    cJSON_AddNumberToObject(copy, "number", (double)inbox->task);
    cJSON_AddNumberToObject(copy, "serial", (double)inbox->serial);
    cJSON_AddNumberToObject(copy, "index", (double)index);
    inbox_send(inbox, (int)team->task->members.at[index], THREAD_WORKER, copy);
}

static void gather_remarks(struct team *team) {
    const struct inbox *inbox = team->self->inbox;
    for (size_t i = 0; i < inbox->replies.count; i++) {
        const char *warning = json_text(team_reply(team, i), "warning", "");
        if (*warning && team->warnings.count < MOST_WARNINGS &&
            !strings_has(&team->warnings, warning))
            strings_add(&team->warnings, warning);
        if (i > 0)
            reply_merge_notes(inbox->replies.at[0], team_reply(team, i));
    }
}

/* Serves the first member's own part, and waits for the others. Each has a watchdog of its own, and
 * the coordinator cancels the task if one's whole rank falls silent. */
static const cJSON *finish_call(struct team *team, cJSON *call) {
    struct inbox *inbox = team->self->inbox;
    inbox_add_reply(inbox, 0, member_serve(team->self, call, 0));
    cJSON_Delete(call);
    for (size_t i = 1; i < inbox->replies.count; i++) {
        for (inbox_check(inbox); !inbox->replies.at[i]; inbox_check(inbox)) {
            if (member_must_abandon(team->self))
                inbox_add_reply(inbox, i, reply_failure("cancelled", "cancelled"));
            else
                poll(&(struct pollfd){inbox->mail->in.fd, POLLIN, 0}, 1, 50);
        }
    }
    if (!inbox->failure)
        gather_remarks(team);
    return inbox->failure;
}

const cJSON *team_call(struct team *team, cJSON *call) {
    inbox_expect_replies(team->self->inbox, team_size(team));
    for (size_t i = 1; i < team_size(team); i++)
        send_call(team, call, i);
    return finish_call(team, call);
}

const cJSON *team_reply(const struct team *team, size_t index) {
    return team->self->inbox->replies.at[index];
}

int64_t team_share(const struct team *team, int64_t batch, size_t index) {
    int64_t size = (int64_t)team_size(team);
    return team->task->linked ? batch : batch / size + ((int64_t)index < batch % size);
}

const cJSON *team_prepare(struct team *team, int64_t batch) {
    cJSON *call = team_new_question("prepare", NAN);
    inbox_expect_replies(team->self->inbox, team_size(team));
    for (size_t i = team_size(team); i-- > 0;) {
        json_set(json_get(call, "request"), "batch",
                 cJSON_CreateNumber((double)team_share(team, batch, i)));
        if (i > 0)
            send_call(team, call, i);
    }
    team->used = true;
    return finish_call(team, call);
}

bool team_is_loaded(struct team *team) {
    cJSON *call = team_new_call(CALL_HOLDS);
    cJSON_AddStringToObject(call, "id", team->task->id);
    bool loaded = !team_call(team, call);
    for (size_t i = 0; loaded && i < team_size(team); i++)
        loaded = json_flag(team_reply(team, i), "loaded", false);
    return loaded;
}

/* Adds the first member's id for the gang, if it has one, to the call that loads. */
static const cJSON *add_gang_id(struct team *team, cJSON *load) {
    inbox_expect_replies(team->self->inbox, 1);
    const cJSON *failure = finish_call(team, team_new_question("gang_id", NAN));
    if (!failure)
        cJSON_AddStringToObject(load, "gang_id", json_text(team_reply(team, 0), "id", ""));
    return failure && reply_is_error(failure, "unsupported") ? NULL : failure;
}

const cJSON *team_load(struct team *team) {
    cJSON_Delete(team->loaded);
    team->loaded = NULL;
    team->used = false;
    cJSON *start = team_new_call(CALL_START), *load = team_new_call(CALL_LOAD);
    json_set(start, "task", record_to_json(&task_type, team->task));
    const cJSON *failure = team_call(team, start);
    if (!failure && team_size(team) > 1)
        failure = add_gang_id(team, load);
    if (failure) {
        cJSON_Delete(load);
        return failure;
    }
    failure = team_call(team, load);
    if (!failure)
        team->loaded = cJSON_Duplicate(team_reply(team, 0), true);
    return failure;
}

void team_end(struct team *team) {
    cJSON *call = team_new_call(CALL_END);
    inbox_expect_replies(team->self->inbox, 0);
    for (size_t i = 1; i < team_size(team); i++)
        send_call(team, call, i);
    cJSON_Delete(member_serve(team->self, call, 0));
    cJSON_Delete(call);
}
