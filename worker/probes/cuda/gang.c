#include "worker/probes/cuda/gang.h"

#include <cuda_runtime_api.h>

#include "common/util/clock.h"

/* A member that dies breaks its peers' links. They wait this long, so that its worker is the first
 * to report, and the point names the death. */
static const double PEER_REPORT_S = 1;

bool gang_make_id(struct gang *gang, struct reply *reply) {
    struct nccl_id id;
    if (!nccl_start(&gang->nccl, reply) ||
        !nccl_check(&gang->nccl, gang->nccl.make_id(&id), "making the gang's id", reply))
        return false;
    struct text hex = {0};
    for (size_t i = 0; i < sizeof id.bytes; i++)
        text_addf(&hex, "%02x", id.bytes[i]);
    reply_text(reply, "id", hex.data);
    free(hex.data);
    return true;
}

static bool find_id(struct gang *gang, const struct probe_load *load, struct nccl_id *id,
                    struct reply *reply) {
    if (load->gang_size == 1)
        return nccl_check(&gang->nccl, gang->nccl.make_id(id), "making the gang's id", reply);
    const char *hex = load->gang_id ? load->gang_id : "";
    if (strlen(hex) != 2 * sizeof id->bytes || hex[strspn(hex, "0123456789abcdef")])
        return reply_failed(reply, "gang.id must be the first member's answer to gang_id; is NCCL "
                                   "installed on its host?");
    for (size_t i = 0; i < sizeof id->bytes; i++)
        id->bytes[i] = (unsigned char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    return true;
}

/* After a network error a collective's kernel spins until it is aborted, so a blocking wait would
 * never return. nccl-tests polls in the same way. */
static bool wait_watching_links(void *context, struct reply *reply) {
    struct gang *gang = context;
    cudaError_t progress = cudaSuccess;
    int error = 0;
    while (!error && (progress = cudaStreamQuery(gang->gpu->stream)) == cudaErrorNotReady) {
        int failed = gang->nccl.async_error(gang->communicator, &error);
        error = failed ? failed : error;
    }
    if (error == NCCL_REMOTE_ERROR)
        clock_sleep(PEER_REPORT_S);
    return nccl_check(&gang->nccl, error, "a link of the gang failed", reply) &&
           gpu_check(gang->gpu, progress, "waiting for the GPU", reply);
}

bool gang_join(struct gang *gang, const struct probe_load *load, struct gpu *gpu, struct pool *pool,
               struct reply *reply) {
    struct nccl_id id;
    void *communicator = NULL;
    gang->barrier_value = (struct tensor){.element = ELEMENT_FP32, .items = 1, .width = 1};
    if (!nccl_start(&gang->nccl, reply) || !nccl_describe(reply) ||
        !find_id(gang, load, &id, reply) || !tensor_blank(&gang->barrier_value, pool, reply) ||
        !nccl_check(&gang->nccl,
                    gang->nccl.join(&communicator, load->gang_size, id, load->gang_index),
                    "joining the gang", reply))
        return false;
    gang->communicator = communicator;
    gang->gpu = gpu;
    gpu->wait = wait_watching_links;
    gpu->wait_context = gang;
    nccl_read_log(&gang->nccl);
    return gang_barrier(gang, reply);
}

void gang_leave(struct gang *gang) {
    if (gang->communicator)
        gang->nccl.abort(gang->communicator);
    nccl_close(&gang->nccl);
}

bool gang_sum(struct gang *gang, const struct tensor *from, void *to, struct reply *reply) {
    static const int types[] = {[ELEMENT_FP32] = NCCL_FP32,
                                [ELEMENT_TF32] = NCCL_FP32,
                                [ELEMENT_FP16] = NCCL_FP16,
                                [ELEMENT_BF16] = NCCL_BF16,
                                [ELEMENT_FP64] = NCCL_FP64};
    return nccl_check(&gang->nccl,
                      gang->nccl.all_reduce(from->data, to, from->items * from->width,
                                            types[from->element], NCCL_SUM, gang->communicator,
                                            gang->gpu->stream),
                      "summing over the gang", reply);
}

bool gang_barrier(struct gang *gang, struct reply *reply) {
    return gang_sum(gang, &gang->barrier_value, gang->barrier_value.data, reply) &&
           gpu_wait(gang->gpu, reply);
}

void gang_note_transport(struct gang *gang, struct reply *reply) {
    struct text names = {0};
    nccl_read_log(&gang->nccl);
    for (size_t i = 0; i < gang->nccl.transports.count; i++)
        text_addf(&names, "%s%s", i ? "," : "", gang->nccl.transports.at[i]);
    reply_note(reply, "transport", cJSON_CreateString(names.length ? names.data : "unknown"));
    free(names.data);
}
