#include "common/mpi/message.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/util/memory.h"

static const char *const type_names[MESSAGE_UNKNOWN] = {
    [MESSAGE_SURVEY] = "survey", [MESSAGE_ASSIGN] = "assign",   [MESSAGE_TASK] = "task",
    [MESSAGE_CANCEL] = "cancel", [MESSAGE_STOP] = "stop",       [MESSAGE_HELLO] = "hello",
    [MESSAGE_RESULT] = "result", [MESSAGE_STOPPED] = "stopped", [MESSAGE_CALL] = "call",
    [MESSAGE_REPLY] = "reply",   [MESSAGE_BEAT] = "beat",       [MESSAGE_SIGNAL] = "signal",
    [MESSAGE_BYE] = "bye",
};

cJSON *message_new(enum message_type type) {
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "type", type_names[type]);
    return body;
}

enum message_type message_type(const cJSON *body) {
    const char *name = json_text(body, "type", "");
    enum message_type type = 0;
    while (type < MESSAGE_UNKNOWN && !text_equal(type_names[type], name))
        type++;
    return type;
}

cJSON *message_decode(const char *bytes, size_t length) {
    cJSON *body = cJSON_ParseWithLength(bytes, length);
    if (cJSON_IsObject(body))
        return body;
    cJSON_Delete(body);
    return cJSON_CreateObject();
}

struct letter {
    struct message message;
    struct letter *next;
};

void mailbox_put(struct mailbox *mailbox, struct message message) {
    struct letter *letter = memory_new(1, sizeof *letter);
    letter->message = message;
    pthread_mutex_lock(&mailbox->lock);
    bool was_empty = !mailbox->first;
    *(was_empty ? &mailbox->first : &mailbox->last->next) = letter;
    mailbox->last = letter;
    if (was_empty)
        eventfd_write(mailbox->fd, 1);
    pthread_mutex_unlock(&mailbox->lock);
}

bool mailbox_take(struct mailbox *mailbox, struct message *message) {
    pthread_mutex_lock(&mailbox->lock);
    struct letter *letter = mailbox->first;
    eventfd_t count;
    if (letter && !(mailbox->first = letter->next))
        eventfd_read(mailbox->fd, &count);
    pthread_mutex_unlock(&mailbox->lock);
    if (!letter)
        return false;
    *message = letter->message;
    free(letter);
    return true;
}

static bool mailbox_open(struct mailbox *mailbox) {
    *mailbox = (struct mailbox){.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    pthread_mutex_init(&mailbox->lock, NULL);
    return mailbox->fd >= 0;
}

static void mailbox_close(struct mailbox *mailbox) {
    for (struct message message; mailbox_take(mailbox, &message);)
        cJSON_Delete(message.body);
    pthread_mutex_destroy(&mailbox->lock);
    close(mailbox->fd);
}

bool mail_open(struct mail *mail, struct error *error) {
    atomic_init(&mail->absorbed, false);
    return (mailbox_open(&mail->in) && mailbox_open(&mail->out)) ||
           error_set(error, "cannot make an eventfd: %s", strerror(errno));
}

void mail_close(struct mail *mail) {
    mailbox_close(&mail->in);
    mailbox_close(&mail->out);
}
