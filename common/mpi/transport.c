#include "common/mpi/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/util/clock.h"

/* MPI can only be polled, and a spinning rank disturbs the measurement beside it. So the pause
 * grows with the time since the last message. */
static const double MIN_PAUSE_S = 1e-4, MAX_PAUSE_S = 2e-3, MEASURING_PAUSE_S = 1e-2,
                    SINGLE_RANK_PAUSE_S = 0.05;

static atomic_int pending_signal;
static _Atomic(const char *) signal_mark;

void transport_make_mark(void) {
    int saved = errno;
    const char *mark = atomic_load(&signal_mark);
    int fd = mark ? open(mark, O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666) : -1;
    if (fd >= 0)
        close(fd);
    errno = saved;
}

static void note_signal(int number) {
    if (number != SIGUSR1)
        transport_make_mark();
    atomic_store(&pending_signal, number);
}

void transport_catch_signals(void) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction before;
    if (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

void transport_mark_signals(const char *path) {
    atomic_store(&signal_mark, path);
}

int transport_take_signal(void) {
    return atomic_exchange(&pending_signal, 0);
}

static void note_traffic(struct transport *transport, const struct message *message) {
    if (message->type != MESSAGE_HEARTBEAT)
        transport->last_traffic = clock_now();
}

void transport_send(struct transport *transport, struct message message) {
    note_traffic(transport, &message);
    if (message.rank == comm_rank(transport->comm))
        queue_put(&transport->channel->to_worker, message);
    else
        comm_send(transport->comm, message);
}

bool transport_receive(struct transport *transport, struct message *message) {
    int self = comm_rank(transport->comm);
    while (queue_take(&transport->channel->from_worker, message)) {
        if (message->rank == self && !message_is_for_worker(message)) {
            /* Rank 0's own results are encoded too, so that all ranks' are rounded alike. */
            char *text = message_encode(*message);
            *message = message_decode(text, strlen(text), self);
            free(text);
            return true;
        }
        transport_send(transport, *message);
    }
    while (comm_receive(transport->comm, message)) {
        note_traffic(transport, message);
        if (!message_is_for_worker(message))
            return true;
        queue_put(&transport->channel->to_worker, *message);
    }
    return false;
}

void transport_wait(const struct transport *transport) {
    double pause = fmax(MIN_PAUSE_S, (clock_now() - transport->last_traffic) / 4);
    pause = fmin(pause, MAX_PAUSE_S);
    if (comm_rank(transport->comm) > 0 && atomic_load(&transport->channel->measuring_alone))
        pause = MEASURING_PAUSE_S;
    if (comm_size(transport->comm) == 1)
        pause = SINGLE_RANK_PAUSE_S;
    struct pollfd polled = {transport->channel->from_worker.fd, POLLIN, 0};
    ppoll(&polled, 1, &(struct timespec){.tv_nsec = (long)(pause * 1e9)}, NULL);
}

struct message transport_heartbeat(const struct transport *transport) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct message message = message_new(MESSAGE_HEARTBEAT, 0);
    record_set_text(&message.ping->host, host);
    message.ping->worker_allowance_s = atomic_load(&transport->channel->worker_allowance_s);
    message.ping->worker_beats = atomic_load(&transport->channel->worker_beats);
    return message;
}

double awake_clock_update(struct awake_clock *clock) {
    double now = clock_now();
    if (clock->last > 0)
        clock->seconds += fmin(now - clock->last, 0.5);
    clock->last = now;
    return clock->seconds;
}

bool transport_serve(struct transport *transport, struct error *error) {
    struct awake_clock clock = {0};
    double last_heard = 0, timeout_s = BUSY_COORDINATOR_TIMEOUT_S;
    while (awake_clock_update(&clock) - last_heard < timeout_s) {
        for (struct message message; transport_receive(transport, &message);) {
            last_heard = clock.seconds;
            if (message.type == MESSAGE_BYE)
                return true;
            if (message.type == MESSAGE_HEARTBEAT) {
                timeout_s = message.ping->timeout_s > 0 ? message.ping->timeout_s : timeout_s;
                transport_send(transport, transport_heartbeat(transport));
            }
            message_free(&message);
        }
        int signal = transport_take_signal();
        if (signal) {
            struct message message = message_new(MESSAGE_SIGNAL, 0);
            message.caught->signal = signal;
            transport_send(transport, message);
        }
        transport_wait(transport);
    }
    error_record(error, STATUS_STOPPED,
                 "rank %d: rank 0 has been silent for %.0f s, so the job ends; the same command "
                 "resumes it",
                 comm_rank(transport->comm), timeout_s);
    return false;
}
