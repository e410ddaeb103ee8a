#include "common/mpi/queue.h"

#include <errno.h>
#include <math.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct queue_node {
    struct message message;
    struct queue_node *next;
};

void queue_put(struct queue *queue, struct message message) {
    struct queue_node *node = memory_new(1, sizeof *node);
    node->message = message;
    pthread_mutex_lock(&queue->lock);
    bool was_empty = !queue->first;
    *(was_empty ? &queue->first : &queue->last->next) = node;
    queue->last = node;
    if (was_empty)
        eventfd_write(queue->fd, 1);
    pthread_mutex_unlock(&queue->lock);
}

bool queue_take(struct queue *queue, struct message *message) {
    pthread_mutex_lock(&queue->lock);
    struct queue_node *node = queue->first;
    eventfd_t count;
    if (node && !(queue->first = node->next))
        eventfd_read(queue->fd, &count);
    pthread_mutex_unlock(&queue->lock);
    if (!node)
        return false;
    *message = node->message;
    free(node);
    return true;
}

static bool queue_open(struct queue *queue) {
    *queue = (struct queue){.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    pthread_mutex_init(&queue->lock, NULL);
    return queue->fd >= 0;
}

static void queue_close(struct queue *queue) {
    for (struct message message; queue_take(queue, &message);)
        message_free(&message);
    pthread_mutex_destroy(&queue->lock);
    close(queue->fd);
}

/* The count goes first, so that a shorter allowance is never seen with the old count. */
void channel_beat(struct channel *channel, double allowance_s) {
    atomic_fetch_add(&channel->worker_beats, 1);
    atomic_store(&channel->worker_allowance_s, (int)ceil(allowance_s));
}

bool channel_open(struct channel *channel, struct error *error) {
    *channel = (struct channel){0};
    return (queue_open(&channel->to_worker) && queue_open(&channel->from_worker)) ||
           error_set(error, "cannot make an eventfd: %s", strerror(errno));
}

void channel_close(struct channel *channel) {
    queue_close(&channel->to_worker);
    queue_close(&channel->from_worker);
}
