#include "common/mpi/transport.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

#include "common/util/clock.h"

/* MPI can only be polled, and a spinning rank disturbs the measurement beside it. So the pause
 * grows with the time since the last message, up to these. */
static const double SHORTEST_PAUSE_S = 1e-4, LONGEST_PAUSE_S = 2e-3, ABSORBED_PAUSE_S = 1e-2,
                    LONE_PAUSE_S = 0.05;

static atomic_int caught_signal;

static void note_signal(int number) {
    atomic_store(&caught_signal, number);
}

void transport_catch_signals(void) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

int transport_take_signal(void) {
    return atomic_exchange(&caught_signal, 0);
}

static void note_traffic(struct transport *transport, const cJSON *body) {
    if (message_type(body) != MESSAGE_BEAT)
        transport->last_busy = clock_now();
}

void transport_send(struct transport *transport, int rank, enum thread thread, cJSON *body) {
    struct message message = {rank, thread, body};
    note_traffic(transport, body);
    if (rank == comm_rank(transport->comm))
        mailbox_put(thread == THREAD_WORKER ? &transport->mail->in : &transport->mail->out,
                    message);
    else
        comm_send(transport->comm, message);
}

/* Rank 0's own results pass through text like any other rank's, and so are rounded alike. */
static void pass_through_text(struct message *message) {
    char *text = json_print(message->body);
    cJSON_Delete(message->body);
    message->body = message_decode(text, strlen(text));
    free(text);
}

bool transport_receive(struct transport *transport, struct message *message) {
    while (mailbox_take(&transport->mail->out, message)) {
        if (message->rank == comm_rank(transport->comm) && message->thread == THREAD_MAIN) {
            pass_through_text(message);
            return true;
        }
        transport_send(transport, message->rank, message->thread, message->body);
    }
    while (comm_receive(transport->comm, message)) {
        note_traffic(transport, message->body);
        if (message->thread == THREAD_MAIN)
            return true;
        mailbox_put(&transport->mail->in, *message);
    }
    return false;
}

void transport_wait(const struct transport *transport) {
    bool absorbed = comm_rank(transport->comm) > 0 && atomic_load(&transport->mail->absorbed);
    double pause = fmax(SHORTEST_PAUSE_S, (clock_now() - transport->last_busy) / 4);
    pause = absorbed ? ABSORBED_PAUSE_S : fmin(pause, LONGEST_PAUSE_S);
    if (comm_size(transport->comm) == 1)
        pause = LONE_PAUSE_S;
    struct pollfd polled = {transport->mail->out.fd, POLLIN, 0};
    ppoll(&polled, 1, &(struct timespec){.tv_nsec = (long)(pause * 1e9)}, NULL);
}

double listening_update(struct listening *listening) {
    double now = clock_now();
    if (listening->last > 0)
        listening->seconds += fmin(now - listening->last, 0.5);
    listening->last = now;
    return listening->seconds;
}
