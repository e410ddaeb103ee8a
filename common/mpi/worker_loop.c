#include "common/mpi/worker_loop.h"

bool worker_loop_run(struct transport *transport, struct error *error) {
    struct awake_clock clock = {0};
    double last_heard = 0, timeout_s = BUSY_COORDINATOR_TIMEOUT_S;
    while (awake_clock_update(&clock) - last_heard < timeout_s) {
        for (struct message message; transport_receive(transport, &message);) {
            last_heard = clock.seconds;
            if (message.type == MESSAGE_BYE)
                return true;
            if (message.type == MESSAGE_HEARTBEAT) {
                timeout_s = message.ping->timeout_s > 0 ? message.ping->timeout_s : timeout_s;
                transport_send(transport, message_new(MESSAGE_HEARTBEAT, 0));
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
