#include "coordinator/sweep/heartbeat.h"

#include <math.h>
#include <signal.h>

#include "common/mpi/worker_loop.h"
#include "common/util/memory.h"

static const double USUAL_TIMEOUT_S = 60, BEATS_IN_A_TIMEOUT = 6;

/* For a worker whose rank is alive: it may be in the middle of a survey, or of killing a probe. */
static const double STOPPING_TIMEOUT_S = 150;

struct crew_rank {
    double heard;
    bool frozen, awaited, stopped;
};

struct crew crew_make(struct post *post) {
    int size = comm_size(post->comm);
    return (struct crew){.post = post,
                         .ranks = memory_new((size_t)size, sizeof(struct crew_rank)),
                         .size = size,
                         .timeout_s = USUAL_TIMEOUT_S};
}

void crew_free(struct crew *crew) {
    free(crew->ranks);
}

/* A rank that owes an answer is not asked again, so that nothing piles up for a frozen one. */
static void beat(struct crew *crew, double patience_s, bool everyone) {
    for (int rank = 1; rank < crew->size; rank++) {
        if (crew->ranks[rank].awaited && !everyone)
            continue;
        cJSON *body = message_new(MESSAGE_BEAT);
        cJSON_AddNumberToObject(body, "patience_s", patience_s);
        post_send(crew->post, rank, THREAD_MAIN, body);
        crew->ranks[rank].awaited = true;
    }
}

void crew_excuse(struct crew *crew) {
    beat(crew, RELAY_LONG_PATIENCE_S, true);
    crew->next_beat = -1;
}

/* SIGTERM means that the launcher is ending the job, which outweighs the others. */
static void note_signal(struct crew *crew, int signal) {
    if (signal && crew->signal != SIGTERM)
        crew->signal = signal;
}

bool crew_receive(struct crew *crew, struct message *message) {
    double now = listening_update(&crew->listening);
    if (now >= crew->next_beat) {
        beat(crew, 2 * crew->timeout_s, crew->next_beat < 0);
        crew->next_beat = now + crew->timeout_s / BEATS_IN_A_TIMEOUT;
    }
    note_signal(crew, post_take_signal());
    while (post_receive(crew->post, message)) {
        struct crew_rank *rank = &crew->ranks[message->rank];
        enum message_type type = message_type(message->body);
        rank->heard = now;
        if (type == MESSAGE_HELLO || type == MESSAGE_RESULT)
            return true;
        rank->awaited &= type != MESSAGE_BEAT;
        rank->stopped |= type == MESSAGE_STOPPED;
        note_signal(crew, (int)json_integer(message->body, "signal", 0));
        cJSON_Delete(message->body);
    }
    return false;
}

static bool is_silent(const struct crew *crew, int rank) {
    return rank > 0 && crew->listening.seconds - crew->ranks[rank].heard > crew->timeout_s;
}

int crew_take_frozen(struct crew *crew) {
    if (crew->listening.seconds < crew->next_check)
        return -1;
    for (int rank = 1; rank < crew->size; rank++) {
        if (!crew->ranks[rank].frozen && is_silent(crew, rank)) {
            crew->ranks[rank].frozen = true;
            return rank;
        }
    }
    crew->next_check = crew->listening.seconds + 0.1;
    return -1;
}

void crew_release(struct crew *crew) {
    for (int rank = 0; !crew->released && rank < crew->size; rank++)
        post_send(crew->post, rank, THREAD_WORKER, message_new(MESSAGE_STOP));
    crew->released = true;
}

bool crew_dismiss(struct crew *crew) {
    crew_release(crew);
    double end = crew->listening.seconds + STOPPING_TIMEOUT_S;
    for (int rank = 0; rank < crew->size;) {
        for (struct message message; crew_receive(crew, &message);)
            cJSON_Delete(message.body);
        bool launcher_ends_all = crew->signal == SIGTERM && crew->size > 1;
        if (crew->ranks[rank].stopped)
            rank++;
        else if (is_silent(crew, rank) || launcher_ends_all || crew->listening.seconds > end)
            return false;
        else
            post_wait(crew->post);
    }
    for (int rank = 1; rank < crew->size; rank++)
        post_send(crew->post, rank, THREAD_MAIN, message_new(MESSAGE_BYE));
    return true;
}
