#include "common/mpi/worker_loop.h"

bool worker_loop_run(struct transport *transport, struct error *error) {
    struct listening listening = {0};
    double heard = 0, patience_s = RELAY_LONG_PATIENCE_S;
    while (listening_update(&listening) - heard < patience_s) {
        for (struct message message; transport_receive(transport, &message);) {
            enum message_type type = message_type(message.body);
            patience_s = json_number(message.body, "patience_s", patience_s);
            heard = listening.seconds;
            cJSON_Delete(message.body);
            if (type == MESSAGE_BYE)
                return true;
            if (type == MESSAGE_BEAT)
                transport_send(transport, 0, THREAD_MAIN, message_new(MESSAGE_BEAT));
        }
        int signal = transport_take_signal();
        if (signal) {
            cJSON *body = message_new(MESSAGE_SIGNAL);
            cJSON_AddNumberToObject(body, "signal", signal);
            transport_send(transport, 0, THREAD_MAIN, body);
        }
        transport_wait(transport);
    }
    error_record(error, STATUS_STOPPED,
                 "rank %d: rank 0 has been silent for %.0f s, so the job ends; the same command "
                 "resumes it",
                 comm_rank(transport->comm), patience_s);
    return false;
}
