#include "tests/doubles/cuda/queue.h"

#include <stdlib.h>
#include <string.h>

#include "tests/doubles/cuda/machine.h"

static struct CUstream_st default_stream = {.blocking = true};
static cudaStream_t streams = &default_stream;
static cudaError_t poison;
static bool kernel_is_stuck;

void work_add(struct work_list *list, work_function *run, const void *arguments, size_t size) {
    struct work *work = machine_new(sizeof *work + size);
    work->run = run;
    work->size = size;
    memcpy(work->arguments, arguments, size);
    *(list->last ? &list->last->next : &list->first) = work;
    list->last = work;
}

void work_free(struct work_list *list) {
    for (struct work *work = list->first, *next; work; work = next) {
        next = work->next;
        free(work);
    }
    *list = (struct work_list){0};
}

static void advance(cudaStream_t stream) {
    for (const struct work *work = stream->pending.first; work; work = work->next)
        if (!poison && !kernel_is_stuck && !work->run(work->arguments))
            poison = cudaErrorIllegalAddress;
    work_free(&stream->pending);
}

static void drain(cudaStream_t stream) {
    advance(stream);
    if (kernel_is_stuck)
        machine_hang();
}

cudaStream_t queue_create(bool blocking) {
    cudaStream_t stream = machine_new(sizeof *stream);
    *stream =
        (struct CUstream_st){.next = streams, .ordinal = machine_ordinal(), .blocking = blocking};
    return streams = stream;
}

void queue_destroy(cudaStream_t stream) {
    drain(queue_of(stream));
    cudaStream_t *link = &streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    work_free(&stream->captured);
    free(stream);
}

cudaStream_t queue_of(cudaStream_t stream) {
    if (!stream || stream == &default_stream)
        return &default_stream;
    for (cudaStream_t known = streams; known; known = known->next)
        if (known == stream && known->ordinal == machine_ordinal())
            return known;
    machine_misuse("the stream was destroyed, or is another device's");
}

cudaError_t queue_add(cudaStream_t stream, work_function *run, const void *arguments, size_t size) {
    stream = queue_of(stream);
    if (stream->capture_spoilt)
        return cudaErrorStreamCaptureInvalidated;
    for (cudaStream_t other = streams; other; other = other->next)
        if (other != stream && other->blocking && stream->blocking &&
            (other == &default_stream || stream == &default_stream))
            drain(other);
    if (!poison)
        work_add(stream->capturing ? &stream->captured : &stream->pending, run, arguments, size);
    return poison;
}

cudaError_t queue_may_block(void) {
    for (cudaStream_t stream = streams; stream; stream = stream->next) {
        if (stream->capturing) {
            stream->capture_spoilt = true;
            return cudaErrorStreamCaptureUnsupported;
        }
    }
    return machine_visible() ? poison : cudaErrorNoDevice;
}

cudaError_t queue_wait(cudaStream_t stream) {
    cudaError_t error = queue_may_block();
    if (!error)
        drain(queue_of(stream));
    return error ? error : poison;
}

void queue_set_stuck(bool stuck) {
    kernel_is_stuck = stuck;
}

cudaError_t queue_query(cudaStream_t stream) {
    cudaError_t error = queue_may_block();
    if (!error)
        advance(queue_of(stream));
    return error ? error : kernel_is_stuck ? cudaErrorNotReady : poison;
}

cudaError_t queue_wait_all(void) {
    cudaError_t error = queue_may_block();
    for (cudaStream_t stream = streams; stream && !error; stream = stream->next)
        drain(stream);
    return error ? error : poison;
}
