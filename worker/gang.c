#include "worker/gang.h"

#include <poll.h>

#include "worker/reply.h"

enum {
    MAX_WARNINGS = 8
};

int64_t gang_share(const struct gang *gang, int64_t batch, size_t index) {
    int64_t size = (int64_t)gang_size(gang);
    return gang->task->linked ? batch : batch / size + ((int64_t)index < batch % size);
}

/* Sends the call to the first `members`, and returns the reply of the leader, which is this one. */
static struct reply *send_and_serve(struct gang *gang, struct call call, size_t members) {
    struct inbox *inbox = gang->self->inbox;
    int64_t batch = call.batch;
    call.serial = inbox->serial;
    for (size_t i = members; i-- > 0;) {
        call.index = (int64_t)i;
        call.batch = gang_share(gang, batch, i);
        if (i > 0)
            inbox_send(inbox, MESSAGE_CALL, (int)gang->task->members.at[i],
                       record_copy(&call_type, &call));
    }
    return member_serve(gang->self, &call);
}

static void gather_notes_and_warnings(struct gang *gang) {
    const struct inbox *inbox = gang->self->inbox;
    for (size_t i = 0; i < inbox->replies.count; i++) {
        const struct reply *reply = gang_reply(gang, i);
        if (*reply->warning && gang->warnings.count < MAX_WARNINGS &&
            !strings_has(&gang->warnings, reply->warning))
            strings_add(&gang->warnings, reply->warning);
        if (i > 0)
            reply_add_notes(&inbox->replies.at[0]->notes, reply, NOTES_JOIN);
    }
}

/* The wait needs no time-out: each member has its own watchdog, and the coordinator cancels the
 * task if a member falls silent or is blocked. */
static const struct reply *call_members(struct gang *gang, struct call call, size_t members) {
    struct inbox *inbox = gang->self->inbox;
    inbox_expect_replies(inbox, members);
    inbox_add_reply(inbox, 0, send_and_serve(gang, call, members));
    for (size_t i = 1; i < members; i++) {
        for (inbox_check(inbox); !inbox->replies.at[i]; inbox_check(inbox)) {
            if (member_must_abandon(gang->self))
                inbox_add_reply(inbox, i, reply_failure(REPLY_CANCELLED, "cancelled"));
            else
                poll(&(struct pollfd){inbox->channel->to_worker.fd, POLLIN, 0}, 1, 50);
        }
    }
    if (!inbox->failure)
        gather_notes_and_warnings(gang);
    return inbox->failure;
}

const struct reply *gang_call(struct gang *gang, struct call call) {
    gang->used |= call.op == CALL_PREPARE;
    return call_members(gang, call, gang_size(gang));
}

bool gang_is_loaded(struct gang *gang) {
    bool loaded = !gang_call(gang, (struct call){.op = CALL_IS_LOADED, .id = gang->task->id});
    for (size_t i = 0; loaded && i < gang_size(gang); i++)
        loaded = gang_reply(gang, i)->loaded;
    return loaded;
}

const struct reply *gang_load(struct gang *gang) {
    record_free(&reply_type, gang->loaded);
    gang->loaded = NULL;
    gang->used = gang->lost_probe = false;
    const struct reply *failure =
        gang_call(gang, (struct call){.op = CALL_START_PROBE, .task = gang->task});
    if (failure)
        return failure;
    /* The leader's probe may name the gang, as NCCL needs, so that the others can join it. */
    bool several = gang_size(gang) > 1;
    failure = several ? call_members(gang, (struct call){.op = CALL_GANG_ID}, 1) : NULL;
    if (failure && failure->error != REPLY_UNSUPPORTED)
        return failure;
    char *id = text_copy(gang_reply(gang, 0)->gang_id);
    failure = gang_call(gang, (struct call){.op = CALL_LOAD, .id = id});
    free(id);
    if (!failure)
        gang->loaded = record_copy(&reply_type, gang_reply(gang, 0));
    return failure;
}

void gang_end(struct gang *gang) {
    inbox_expect_replies(gang->self->inbox, 0);
    record_free(&reply_type,
                send_and_serve(gang, (struct call){.op = CALL_END_PROBE}, gang_size(gang)));
}
