#include "coordinator/sweep/heartbeat.h"

#include <signal.h>

static const double DEFAULT_TIMEOUT_S = 60, PINGS_PER_TIMEOUT = 6;

/* A worker may be slow to stop, if it is looking for runtimes, or killing a probe. */
static const double STOPPING_TIMEOUT_S = 150;

struct heartbeat_rank {
    struct rank_report report;
    double last_heard, last_beat;
    int64_t beats;
    bool blocked, awaited, stopped;
};

struct heartbeat heartbeat_make(struct transport *transport) {
    int size = comm_size(transport->comm);
    return (struct heartbeat){.transport = transport,
                              .ranks = memory_new((size_t)size, sizeof(struct heartbeat_rank)),
                              .size = size,
                              .timeout_s = DEFAULT_TIMEOUT_S};
}

void heartbeat_free(struct heartbeat *heartbeat) {
    for (int rank = 0; rank < heartbeat->size; rank++) {
        free(heartbeat->ranks[rank].report.host);
        free(heartbeat->ranks[rank].report.why);
    }
    free(heartbeat->ranks);
}

static void note_answer(struct heartbeat *heartbeat, struct message answer) {
    struct heartbeat_rank *rank = &heartbeat->ranks[answer.rank];
    const struct ping *ping = answer.ping;
    double now = heartbeat->clock.seconds;
    if (ping->worker_beats != rank->beats)
        rank->last_beat = now;
    rank->beats = ping->worker_beats;
    rank->blocked = now - rank->last_beat > heartbeat->timeout_s + ping->worker_allowance_s;
    rank->awaited = false;
    if (!rank->report.host)
        rank->report.host = text_copy(ping->host);
}

/* A rank that owes an answer is not asked again, so that nothing piles up for a frozen one. */
static void ping(struct heartbeat *heartbeat, double timeout_s, bool everyone) {
    for (int rank = 1; rank < heartbeat->size; rank++) {
        if (heartbeat->ranks[rank].awaited && !everyone)
            continue;
        struct message message = message_new(MESSAGE_HEARTBEAT, rank);
        message.ping->timeout_s = timeout_s;
        transport_send(heartbeat->transport, message);
        heartbeat->ranks[rank].awaited = true;
    }
}

void heartbeat_pause(struct heartbeat *heartbeat) {
    ping(heartbeat, BUSY_COORDINATOR_TIMEOUT_S, true);
    heartbeat->next_ping = -1;
}

/* SIGTERM means that the launcher is ending the job, so it takes precedence. */
static void note_signal(struct heartbeat *heartbeat, int signal) {
    if (signal && heartbeat->signal != SIGTERM)
        heartbeat->signal = signal;
}

bool heartbeat_receive(struct heartbeat *heartbeat, struct message *message) {
    double now = awake_clock_update(&heartbeat->clock);
    if (now >= heartbeat->next_ping) {
        ping(heartbeat, 2 * heartbeat->timeout_s, heartbeat->next_ping < 0);
        heartbeat->next_ping = now + heartbeat->timeout_s / PINGS_PER_TIMEOUT;
        struct message own = transport_heartbeat(heartbeat->transport);
        note_answer(heartbeat, own);
        message_free(&own);
    }
    note_signal(heartbeat, transport_take_signal());
    while (transport_receive(heartbeat->transport, message)) {
        struct heartbeat_rank *rank = &heartbeat->ranks[message->rank];
        rank->last_heard = now;
        if (message->type == MESSAGE_HOST_INFO || message->type == MESSAGE_RESULT)
            return true;
        if (message->type == MESSAGE_HEARTBEAT)
            note_answer(heartbeat, *message);
        rank->stopped |= message->type == MESSAGE_STOPPED;
        if (message->type == MESSAGE_SIGNAL)
            note_signal(heartbeat, (int)message->caught->signal);
        message_free(message);
    }
    return false;
}

static bool is_silent(const struct heartbeat *heartbeat, int rank) {
    return rank > 0 &&
           heartbeat->clock.seconds - heartbeat->ranks[rank].last_heard > heartbeat->timeout_s;
}

static bool is_lost(const struct heartbeat *heartbeat, int rank) {
    return is_silent(heartbeat, rank) ||
           (heartbeat->ranks[rank].blocked && !heartbeat->ranks[rank].stopped);
}

int heartbeat_take_lost(struct heartbeat *heartbeat) {
    if (heartbeat->clock.seconds < heartbeat->next_check)
        return -1;
    for (int rank = 0; rank < heartbeat->size; rank++) {
        struct rank_report *report = &heartbeat->ranks[rank].report;
        if (report->state != DEVICE_WORKING || !is_lost(heartbeat, rank))
            continue;
        bool silent = is_silent(heartbeat, rank);
        report->state = silent ? DEVICE_FROZEN : DEVICE_FAILED;
        report->why =
            silent ? text_format("has been silent for %.0f s", heartbeat->timeout_s)
                   : text_format("its worker has been blocked for %.0f s, as by a stalled disk or "
                                 "GPU driver (--rank-timeout)",
                                 heartbeat->clock.seconds - heartbeat->ranks[rank].last_beat);
        return rank;
    }
    heartbeat->next_check = heartbeat->clock.seconds + 0.1;
    return -1;
}

const struct rank_report *heartbeat_report(const struct heartbeat *heartbeat, int rank) {
    return &heartbeat->ranks[rank].report;
}

void heartbeat_stop_workers(struct heartbeat *heartbeat) {
    for (int rank = 0; !heartbeat->stop_sent && rank < heartbeat->size; rank++)
        transport_send(heartbeat->transport, message_new(MESSAGE_STOP, rank));
    heartbeat->stop_sent = true;
}

bool heartbeat_shut_down(struct heartbeat *heartbeat) {
    heartbeat_stop_workers(heartbeat);
    double end = heartbeat->clock.seconds + STOPPING_TIMEOUT_S;
    for (int rank = 0; rank < heartbeat->size;) {
        for (struct message message; heartbeat_receive(heartbeat, &message);)
            message_free(&message);
        bool launcher_ends_all = heartbeat->signal == SIGTERM && heartbeat->size > 1;
        if (heartbeat->ranks[rank].stopped)
            rank++;
        else if (is_lost(heartbeat, rank) || launcher_ends_all || heartbeat->clock.seconds > end)
            return false;
        else
            transport_wait(heartbeat->transport);
    }
    for (int rank = 1; rank < heartbeat->size; rank++)
        transport_send(heartbeat->transport, message_new(MESSAGE_BYE, rank));
    return true;
}
