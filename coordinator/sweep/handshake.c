#include "common/util/log.h"
#include "coordinator/sweep/state.h"

static void add_backends(const struct spec_model *models, size_t count, struct strings *names) {
    for (const struct spec_model *model = models; model < models + count; model++)
        for (size_t i = 0; model->kind != MODEL_COMMAND && i < model->backends.count; i++)
            if (!strings_has(names, model->backends.at[i]))
                strings_add(names, model->backends.at[i]);
}

static void send_surveys(struct sweep *sweep) {
    const struct spec *spec = sweep->spec;
    struct strings backends = {0}, canaries = {0};
    add_backends(spec->models.at, spec->models.count, &backends);
    /* The built-in canary's probe is slow to start, and of no use without a GPU. */
    add_backends(spec->canaries.at, spec->canaries.count,
                 spec->canary_named ? &backends : &canaries);
    for (int rank = 0; rank < sweep->heartbeat->size; rank++) {
        cJSON *survey = message_new(MESSAGE_SURVEY);
        json_set(survey, "backends", json_from_strings(&backends));
        json_set(survey, "gpu_backends", json_from_strings(&canaries));
        transport_send(sweep->heartbeat->transport, rank, THREAD_WORKER, survey);
        vec_push(&sweep->assignment.ranks, (struct rank_info){0});
    }
    strings_free(&canaries);
    strings_free(&backends);
}

static bool gather_hellos(struct sweep *sweep) {
    struct heartbeat *heartbeat = sweep->heartbeat;
    bool *frozen = memory_new((size_t)heartbeat->size, sizeof *frozen);
    for (int missing = 0; missing < heartbeat->size && !heartbeat->signal;) {
        for (struct message message; heartbeat_receive(heartbeat, &message);) {
            cJSON **hello = &sweep->assignment.ranks.at[message.rank].hello;
            if (!*hello && message_type(message.body) == MESSAGE_HELLO)
                *hello = message.body;
            else
                cJSON_Delete(message.body);
        }
        for (int rank; (rank = heartbeat_take_frozen(heartbeat)) >= 0;) {
            log_warning("rank %d has been silent for %.0f s, and takes no part", rank,
                        heartbeat->timeout_s);
            frozen[rank] = true;
        }
        if (sweep->assignment.ranks.at[missing].hello || frozen[missing])
            missing++;
        else
            transport_wait(heartbeat->transport);
    }
    for (int rank = 0; rank < heartbeat->size; rank++) {
        if (frozen[rank]) {
            cJSON_Delete(sweep->assignment.ranks.at[rank].hello);
            sweep->assignment.ranks.at[rank].hello = NULL;
        }
    }
    free(frozen);
    if (heartbeat->signal)
        error_record(sweep->error, STATUS_STOPPED, "stopped by a signal before the sweep began");
    return !heartbeat->signal;
}

bool handshake_run(struct sweep *sweep) {
    send_surveys(sweep);
    if (!gather_hellos(sweep) || !assignment_make(&sweep->assignment, sweep->run->id, sweep->error))
        return false;
    for (int rank = 0; rank < sweep->heartbeat->size; rank++) {
        cJSON *assign = message_new(MESSAGE_ASSIGN);
        json_set(assign, "device", record_to_json(&device_type, sweep_device(sweep, rank)));
        transport_send(sweep->heartbeat->transport, rank, THREAD_WORKER, assign);
    }
    return true;
}
