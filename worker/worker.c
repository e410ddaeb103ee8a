#include "worker/worker.h"

#include <signal.h>

#include "worker/host_info.h"
#include "worker/steps.h"

static void answer_query(struct member *member, const struct host_query *query) {
    struct host_info *info = host_info_gather(query, member->inbox->channel);
    for (size_t i = 0; i < info->gpus.count; i++)
        strings_add(&member->visible_gpus, info->gpus.at[i]->id);
    inbox_send(member->inbox, MESSAGE_HOST_INFO, 0, info);
}

static void lead_task(struct gang *gang, struct task *task) {
    struct inbox *inbox = gang->self->inbox;
    gang->task = task;
    atomic_store(&inbox->channel->measuring_alone, gang_size(gang) == 1);
    struct task_result *result = steps_run(gang);
    atomic_store(&inbox->channel->measuring_alone, false);
    inbox_send(inbox, MESSAGE_RESULT, 0, result);
}

static void *work(void *channel) {
    struct inbox inbox = {.channel = channel};
    struct member member = {.inbox = &inbox};
    struct gang gang = {.self = &member};
    for (struct message message; (message = inbox_next(&inbox)).type != MESSAGE_STOP;) {
        if (message.type == MESSAGE_QUERY)
            answer_query(&member, message.query);
        else if (message.type == MESSAGE_ASSIGN && !member.device)
            member_assign(&member, message.device);
        else if (message.type == MESSAGE_TASK && member.device)
            lead_task(&gang, message.task);
        else if (message.type == MESSAGE_CALL && member.device)
            inbox_send(&inbox, MESSAGE_REPLY, message.rank, member_serve(&member, message.call));
        message_free(&message);
    }
    record_free(&reply_type, gang.loaded);
    member_free(&member);
    inbox_send(&inbox, MESSAGE_STOPPED, 0, NULL);
    inbox_free(&inbox);
    return NULL;
}

bool worker_start(struct channel *channel, pthread_t *thread, struct error *error) {
    /* Probes inherit the mask, and so survive the SIGUSR1 that Slurm sends to the whole step. */
    sigset_t warning, before;
    sigemptyset(&warning);
    sigaddset(&warning, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &warning, &before);
    int failure = pthread_create(thread, NULL, work, channel);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure || error_set(error, "cannot start the worker: %s", strerror(failure));
}

void worker_stop(struct channel *channel, pthread_t thread) {
    queue_put(&channel->to_worker, message_new(MESSAGE_STOP, 0));
    pthread_join(thread, NULL);
}
