#include "worker/inbox.h"

#include <poll.h>

#include "common/util/clock.h"
#include "worker/reply.h"

static bool is_work(const cJSON *body) {
    return message_type(body) == MESSAGE_TASK || message_type(body) == MESSAGE_CALL;
}

static struct message wait_for_message(struct inbox *inbox) {
    struct message message = inbox->held;
    inbox->held.body = NULL;
    while (!message.body && !mailbox_take(&inbox->mail->in, &message))
        poll(&(struct pollfd){inbox->mail->in.fd, POLLIN, 0}, 1, -1);
    return message;
}

struct message inbox_next(struct inbox *inbox) {
    for (;;) {
        struct message message = wait_for_message(inbox);
        if (!is_work(message.body))
            return message;
        int64_t number = json_integer(message.body, "number", 0);
        if (number >= inbox->task) {
            inbox->task = number;
            inbox->cancelled_at = 0;
            inbox->abandoned = false;
            inbox_expect_replies(inbox, 0);
            return message;
        }
        cJSON_Delete(message.body);
    }
}

void inbox_expect_replies(struct inbox *inbox, size_t members) {
    while (inbox->replies.count)
        cJSON_Delete(inbox->replies.at[--inbox->replies.count]);
    while (inbox->replies.count < members)
        vec_push(&inbox->replies, NULL);
    inbox->failure = NULL;
    inbox->serial++;
}

void inbox_add_reply(struct inbox *inbox, size_t index, cJSON *reply) {
    if (index >= inbox->replies.count || inbox->replies.at[index]) {
        cJSON_Delete(reply);
        return;
    }
    inbox->replies.at[index] = reply;
    if (!inbox->failure && !reply_is_ok(reply))
        inbox->failure = reply;
}

static void take_in(struct inbox *inbox, struct message message) {
    enum message_type type = message_type(message.body);
    int64_t number = json_integer(message.body, "number", 0);
    /* Any further work means that whoever gave the present work no longer waits for it. */
    if (type == MESSAGE_STOP || (is_work(message.body) && number >= inbox->task)) {
        inbox->held = message;
        inbox->abandoned = true;
        return;
    }
    if (number == inbox->task && type == MESSAGE_CANCEL) {
        inbox->abandoned |= json_flag(message.body, "at_once", false);
        inbox->cancelled_at = inbox->cancelled_at > 0 ? inbox->cancelled_at : clock_now();
    } else if (number == inbox->task && type == MESSAGE_REPLY &&
               json_integer(message.body, "serial", 0) == inbox->serial) {
        inbox_add_reply(inbox, (size_t)json_integer(message.body, "index", -1),
                        cJSON_DetachItemFromObject(message.body, "reply"));
    }
    cJSON_Delete(message.body);
}

void inbox_check(struct inbox *inbox) {
    for (struct message message; !inbox->held.body && mailbox_take(&inbox->mail->in, &message);)
        take_in(inbox, message);
}

void inbox_send(const struct inbox *inbox, int rank, enum thread thread, cJSON *body) {
    mailbox_put(&inbox->mail->out, (struct message){rank, thread, body});
}

void inbox_free(struct inbox *inbox) {
    inbox_expect_replies(inbox, 0);
    free(inbox->replies.at);
    cJSON_Delete(inbox->held.body);
}
