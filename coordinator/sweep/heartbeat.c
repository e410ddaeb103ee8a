#include "coordinator/sweep/heartbeat.h"

#include <math.h>
#include <signal.h>

#include "common/mpi/worker_loop.h"
#include "common/util/memory.h"

static const double USUAL_TIMEOUT_S = 60, BEATS_IN_A_TIMEOUT = 6;

/* For a worker whose rank is alive: it may be in the middle of a survey, or of killing a probe. */
static const double STOPPING_TIMEOUT_S = 150;

struct heartbeat_rank {
    double heard;
    bool frozen, awaited, stopped;
};

struct heartbeat heartbeat_make(struct transport *transport) {
    int size = comm_size(transport->comm);
    return (struct heartbeat){.transport = transport,
                              .ranks = memory_new((size_t)size, sizeof(struct heartbeat_rank)),
                              .size = size,
                              .timeout_s = USUAL_TIMEOUT_S};
}

void heartbeat_free(struct heartbeat *heartbeat) {
    free(heartbeat->ranks);
}

/* A rank that owes an answer is not asked again, so that nothing piles up for a frozen one. */
static void beat(struct heartbeat *heartbeat, double patience_s, bool everyone) {
    for (int rank = 1; rank < heartbeat->size; rank++) {
        if (heartbeat->ranks[rank].awaited && !everyone)
            continue;
        cJSON *body = message_new(MESSAGE_BEAT);
        cJSON_AddNumberToObject(body, "patience_s", patience_s);
        transport_send(heartbeat->transport, rank, THREAD_MAIN, body);
        heartbeat->ranks[rank].awaited = true;
    }
}

void heartbeat_excuse(struct heartbeat *heartbeat) {
    beat(heartbeat, RELAY_LONG_PATIENCE_S, true);
    heartbeat->next_beat = -1;
}

/* SIGTERM means that the launcher is ending the job, which outweighs the others. */
static void note_signal(struct heartbeat *heartbeat, int signal) {
    if (signal && heartbeat->signal != SIGTERM)
        heartbeat->signal = signal;
}

bool heartbeat_receive(struct heartbeat *heartbeat, struct message *message) {
    double now = listening_update(&heartbeat->listening);
    if (now >= heartbeat->next_beat) {
        beat(heartbeat, 2 * heartbeat->timeout_s, heartbeat->next_beat < 0);
        heartbeat->next_beat = now + heartbeat->timeout_s / BEATS_IN_A_TIMEOUT;
    }
    note_signal(heartbeat, transport_take_signal());
    while (transport_receive(heartbeat->transport, message)) {
        struct heartbeat_rank *rank = &heartbeat->ranks[message->rank];
        enum message_type type = message_type(message->body);
        rank->heard = now;
        if (type == MESSAGE_HELLO || type == MESSAGE_RESULT)
            return true;
        rank->awaited &= type != MESSAGE_BEAT;
        rank->stopped |= type == MESSAGE_STOPPED;
        note_signal(heartbeat, (int)json_integer(message->body, "signal", 0));
        cJSON_Delete(message->body);
    }
    return false;
}

static bool is_silent(const struct heartbeat *heartbeat, int rank) {
    return rank > 0 &&
           heartbeat->listening.seconds - heartbeat->ranks[rank].heard > heartbeat->timeout_s;
}

int heartbeat_take_frozen(struct heartbeat *heartbeat) {
    if (heartbeat->listening.seconds < heartbeat->next_check)
        return -1;
    for (int rank = 1; rank < heartbeat->size; rank++) {
        if (!heartbeat->ranks[rank].frozen && is_silent(heartbeat, rank)) {
            heartbeat->ranks[rank].frozen = true;
            return rank;
        }
    }
    heartbeat->next_check = heartbeat->listening.seconds + 0.1;
    return -1;
}

void heartbeat_release(struct heartbeat *heartbeat) {
    for (int rank = 0; !heartbeat->released && rank < heartbeat->size; rank++)
        transport_send(heartbeat->transport, rank, THREAD_WORKER, message_new(MESSAGE_STOP));
    heartbeat->released = true;
}

bool heartbeat_dismiss(struct heartbeat *heartbeat) {
    heartbeat_release(heartbeat);
    double end = heartbeat->listening.seconds + STOPPING_TIMEOUT_S;
    for (int rank = 0; rank < heartbeat->size;) {
        for (struct message message; heartbeat_receive(heartbeat, &message);)
            cJSON_Delete(message.body);
        bool launcher_ends_all = heartbeat->signal == SIGTERM && heartbeat->size > 1;
        if (heartbeat->ranks[rank].stopped)
            rank++;
        else if (is_silent(heartbeat, rank) || launcher_ends_all ||
                 heartbeat->listening.seconds > end)
            return false;
        else
            transport_wait(heartbeat->transport);
    }
    for (int rank = 1; rank < heartbeat->size; rank++)
        transport_send(heartbeat->transport, rank, THREAD_MAIN, message_new(MESSAGE_BYE));
    return true;
}
