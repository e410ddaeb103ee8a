#include "worker/worker.h"

#include <signal.h>

#include "common/util/log.h"
#include "worker/host_info.h"
#include "worker/steps.h"

static void answer_survey(struct member *member, const cJSON *body) {
    cJSON *hello = host_info_gather(body);
    const cJSON *gpus = json_get(hello, "gpus"), *gpu;
    cJSON_ArrayForEach (gpu, gpus)
        strings_add(&member->visible_gpus, json_text(gpu, "id", ""));
    inbox_send(member->inbox, 0, THREAD_MAIN, hello);
}

static void take_device(struct member *member, const cJSON *body) {
    struct error error = {0};
    struct device *device = record_from_json(&device_type, json_get(body, "device"), &error);
    if (device)
        member_assign(member, device);
    else
        log_error(&error);
}

static void lead_task(struct gang *gang, const cJSON *body) {
    struct inbox *inbox = gang->self->inbox;
    struct error error = {0};
    struct task *task = task_from_json(json_get(body, "task"), &error);
    if (!task) {
        log_error(&error);
        return;
    }
    gang->task = task;
    atomic_store(&inbox->mail->absorbed, gang_size(gang) == 1);
    cJSON *result = steps_take(gang);
    atomic_store(&inbox->mail->absorbed, false);
    inbox_send(inbox, 0, THREAD_MAIN, result);
    record_free(&task_type, task);
}

static void answer_call(struct member *member, struct message call) {
    int64_t index = json_integer(call.body, "index", 0);
    cJSON *answer = message_new(MESSAGE_REPLY);
    cJSON_AddNumberToObject(answer, "number", json_number(call.body, "number", 0));
    cJSON_AddNumberToObject(answer, "serial", json_number(call.body, "serial", 0));
    cJSON_AddNumberToObject(answer, "index", (double)index);
    json_set(answer, "reply", member_serve(member, call.body, (size_t)index));
    inbox_send(member->inbox, call.rank, THREAD_WORKER, answer);
}

static void *work(void *mail) {
    struct inbox inbox = {.mail = mail};
    struct member member = {.inbox = &inbox};
    struct gang gang = {.self = &member};
    for (enum message_type type = MESSAGE_UNKNOWN; type != MESSAGE_STOP;) {
        struct message message = inbox_next(&inbox);
        type = message_type(message.body);
        if (type == MESSAGE_SURVEY)
            answer_survey(&member, message.body);
        else if (type == MESSAGE_ASSIGN && !member.device)
            take_device(&member, message.body);
        else if (type == MESSAGE_TASK && member.device)
            lead_task(&gang, message.body);
        else if (type == MESSAGE_CALL && member.device)
            answer_call(&member, message);
        cJSON_Delete(message.body);
    }
    cJSON_Delete(gang.loaded);
    member_free(&member);
    inbox_send(&inbox, 0, THREAD_MAIN, message_new(MESSAGE_STOPPED));
    inbox_free(&inbox);
    return NULL;
}

bool worker_start(struct mail *mail, pthread_t *thread, struct error *error) {
    /* Children inherit the mask, and so survive a warning that Slurm sends to the whole step. */
    sigset_t warning, before;
    sigemptyset(&warning);
    sigaddset(&warning, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &warning, &before);
    int failure = pthread_create(thread, NULL, work, mail);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure || error_set(error, "cannot start the worker: %s", strerror(failure));
}

void worker_stop(struct mail *mail, pthread_t thread) {
    mailbox_put(&mail->in, (struct message){0, THREAD_WORKER, message_new(MESSAGE_STOP)});
    pthread_join(thread, NULL);
}
