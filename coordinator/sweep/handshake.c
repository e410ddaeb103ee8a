#include "coordinator/sweep/handshake.h"

static void add_backends(const struct spec_model *models, size_t count, struct strings *names) {
    for (const struct spec_model *model = models; model < models + count; model++)
        for (size_t i = 0; !model_kinds[model->kind].own_probe && i < model->curves.count; i++)
            if (!strings_has(names, model->curves.at[i].backend))
                strings_add(names, model->curves.at[i].backend);
}

static void send_queries(struct heartbeat *heartbeat, const struct spec *spec) {
    struct host_query *query = record_new(&host_query_type);
    add_backends(spec->models.at, spec->models.count, &query->backends);
    /* The built-in canary's probe is slow to start, and of no use without a GPU. */
    add_backends(spec->canaries.at, spec->canaries.count,
                 spec->canary_named ? &query->backends : &query->gpu_backends);
    for (int rank = 0; rank < heartbeat->size; rank++)
        transport_send(
            heartbeat->transport,
            (struct message){MESSAGE_QUERY, rank, .query = record_copy(&host_query_type, query)});
    record_free(&host_query_type, query);
}

static void gather_answers(struct heartbeat *heartbeat, struct rank_info *ranks) {
    for (int missing = 0; missing < heartbeat->size && !heartbeat->signal;) {
        for (struct message message; heartbeat_receive(heartbeat, &message);) {
            if (message.type == MESSAGE_HOST_INFO && !ranks[message.rank].loss)
                ranks[message.rank].info = message.host_info;
            else
                message_free(&message);
        }
        for (int rank; (rank = heartbeat_take_lost(heartbeat)) >= 0;) {
            record_free(&host_info_type, ranks[rank].info);
            ranks[rank] = (struct rank_info){.loss = heartbeat_report(heartbeat, rank)};
        }
        if (ranks[missing].info || ranks[missing].loss)
            missing++;
        else
            transport_wait(heartbeat->transport);
    }
}

void handshake_run(struct heartbeat *heartbeat, const struct spec *spec, const char *run_id,
                   struct assignment *assignment, struct error *error) {
    send_queries(heartbeat, spec);
    for (int rank = 0; rank < heartbeat->size; rank++)
        vec_push(&assignment->ranks, (struct rank_info){0});
    gather_answers(heartbeat, assignment->ranks.at);
    assignment->health_check = !spec->models.count;
    if (heartbeat->signal)
        error_record(error, STATUS_STOPPED, "stopped by a signal before the sweep began");
    if (heartbeat->signal || !assignment_make(assignment, run_id, error))
        return;
    /* To a health check, a job without a usable device is a result. */
    if (!assignment->health_check && !assignment_has_workers(assignment, error))
        return;
    for (int rank = 0; rank < heartbeat->size; rank++) {
        struct device *device = record_copy(&device_type, assignment_device(assignment, rank));
        transport_send(heartbeat->transport,
                       (struct message){MESSAGE_ASSIGN, rank, .device = device});
    }
}
