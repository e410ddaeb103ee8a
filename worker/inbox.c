#include "worker/inbox.h"

#include <poll.h>

#include "common/util/clock.h"

static const int IDLE_BEAT_MS = 200;

static bool is_work(const struct message *message) {
    return message->type == MESSAGE_TASK || message->type == MESSAGE_CALL;
}

static struct message wait_for_message(struct inbox *inbox) {
    struct message message = inbox->next;
    inbox->next = (struct message){0};
    while (!message.type && !queue_take(&inbox->channel->to_worker, &message)) {
        channel_beat(inbox->channel, 0);
        poll(&(struct pollfd){inbox->channel->to_worker.fd, POLLIN, 0}, 1, IDLE_BEAT_MS);
    }
    return message;
}

struct message inbox_next(struct inbox *inbox) {
    for (;;) {
        struct message message = wait_for_message(inbox);
        if (!is_work(&message))
            return message;
        if (message.number >= inbox->task) {
            inbox->task = message.number;
            inbox->cancelled_at = 0;
            inbox->abandoned = false;
            inbox_expect_replies(inbox, 0);
            return message;
        }
        message_free(&message);
    }
}

void inbox_expect_replies(struct inbox *inbox, size_t members) {
    while (inbox->replies.count)
        record_free(&reply_type, inbox->replies.at[--inbox->replies.count]);
    while (inbox->replies.count < members)
        vec_push(&inbox->replies, NULL);
    inbox->failure = NULL;
    inbox->serial++;
}

void inbox_add_reply(struct inbox *inbox, size_t index, struct reply *reply) {
    if (index >= inbox->replies.count || inbox->replies.at[index]) {
        record_free(&reply_type, reply);
        return;
    }
    inbox->replies.at[index] = reply;
    if (!inbox->failure && reply->error)
        inbox->failure = reply;
}

static void handle(struct inbox *inbox, struct message message) {
    /* New work means that nobody waits for the current work any longer. */
    if (message.type == MESSAGE_STOP || (is_work(&message) && message.number >= inbox->task)) {
        inbox->next = message;
        inbox->abandoned = true;
        return;
    }
    if (message.number == inbox->task && message.type == MESSAGE_CANCEL) {
        inbox->abandoned |= message.cancel->at_once != 0;
        inbox->cancelled_at = inbox->cancelled_at > 0 ? inbox->cancelled_at : clock_now();
    } else if (message.number == inbox->task && message.type == MESSAGE_REPLY &&
               message.reply->serial == inbox->serial) {
        inbox_add_reply(inbox, (size_t)message.reply->index, message.reply);
        return;
    }
    message_free(&message);
}

void inbox_check(struct inbox *inbox) {
    channel_beat(inbox->channel, 0);
    struct message message;
    while (!inbox->next.type && queue_take(&inbox->channel->to_worker, &message))
        handle(inbox, message);
}

void inbox_send(const struct inbox *inbox, enum message_type type, int rank, void *body) {
    queue_put(&inbox->channel->from_worker, (struct message){type, rank, inbox->task, {body}});
}

void inbox_free(struct inbox *inbox) {
    inbox_expect_replies(inbox, 0);
    free(inbox->replies.at);
    message_free(&inbox->next);
}
