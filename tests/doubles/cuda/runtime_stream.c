/* A double of libcudart: streams, events and graphs. */
#include <stdlib.h>

#include "tests/doubles/cuda/machine.h"
#include "tests/doubles/cuda/queue.h"

struct CUevent_st {
    cudaStream_t stream;
    bool timed, recorded, reached;
    double seconds;
};

struct CUgraph_st {
    struct work_list work;
};

struct CUgraphExec_st {
    struct work_list work;
};

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
    cudaError_t error = flags > cudaStreamNonBlocking ? cudaErrorInvalidValue : queue_may_block();
    if (!error)
        *pStream = queue_create(flags != cudaStreamNonBlocking);
    return error;
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream) {
    return cudaStreamCreateWithFlags(pStream, cudaStreamDefault);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    queue_destroy(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return machine_fault("cudaStreamSynchronize") ? cudaErrorLaunchFailure : queue_wait(stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return queue_query(stream);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    *event = machine_new(sizeof **event);
    (*event)->timed = !(flags & cudaEventDisableTiming);
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return event->recorded && !event->reached ? queue_wait(event->stream) : cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    if (!event)
        return cudaErrorInvalidResourceHandle;
    queue_wait_all();
    free(event);
    return cudaSuccess;
}

static bool reach_event(const void *arguments) {
    cudaEvent_t event = *(const cudaEvent_t *)arguments;
    event->seconds = machine_seconds();
    return event->reached = true;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (queue_of(stream)->capturing)
        machine_misuse("an event that is recorded in a capture takes no time");
    event->stream = stream;
    event->recorded = true;
    event->reached = false;
    return queue_add(stream, reach_event, (const void *)&event, sizeof(cudaEvent_t));
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    if (!start->recorded || !end->recorded || !start->timed || !end->timed)
        return cudaErrorInvalidResourceHandle;
    if (!start->reached || !end->reached)
        return cudaErrorNotReady;
    *ms = (float)((end->seconds - start->seconds) * 1e3);
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    if (mode > cudaStreamCaptureModeRelaxed)
        return cudaErrorInvalidValue;
    if (!stream)
        return cudaErrorStreamCaptureUnsupported;
    if (queue_of(stream)->capturing)
        return cudaErrorIllegalState;
    stream->capturing = true;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    stream = queue_of(stream);
    if (!stream->capturing)
        return cudaErrorIllegalState;
    *pGraph = NULL;
    if (stream->capture_spoilt) {
        work_free(&stream->captured);
    } else {
        *pGraph = machine_new(sizeof **pGraph);
        (*pGraph)->work = stream->captured;
        stream->captured = (struct work_list){0};
    }
    stream->capturing = stream->capture_spoilt = false;
    return *pGraph ? cudaSuccess : cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags) {
    if (!graph || flags)
        return cudaErrorInvalidValue;
    *pGraphExec = machine_new(sizeof **pGraphExec);
    for (const struct work *work = graph->work.first; work; work = work->next)
        work_add(&(*pGraphExec)->work, work->run, work->arguments, work->size);
    return cudaSuccess;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return graphExec && !queue_of(stream)->capturing ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    if (!graphExec || machine_fault("cudaGraphLaunch"))
        return cudaErrorInvalidValue;
    cudaError_t error = cudaSuccess;
    for (const struct work *work = graphExec->work.first; work && !error; work = work->next)
        error = queue_add(stream, work->run, work->arguments, work->size);
    return error;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    if (!graph)
        return cudaErrorInvalidValue;
    work_free(&graph->work);
    free(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    if (!graphExec)
        return cudaErrorInvalidValue;
    work_free(&graphExec->work);
    free(graphExec);
    return cudaSuccess;
}
