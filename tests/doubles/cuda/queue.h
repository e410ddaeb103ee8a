/* The doubles' streams. Work runs as late as CUDA allows, when the host waits for it, so a missing
 * wait gives a wrong result. Work that fails poisons the process, as an illegal address does. */
#ifndef BATCHSWEEP_DOUBLES_QUEUE_H
#define BATCHSWEEP_DOUBLES_QUEUE_H

#include <cuda_runtime_api.h>
#include <stdbool.h>

/* False for an illegal address. */
typedef bool work_function(const void *arguments);

struct work {
    struct work *next;
    work_function *run;
    size_t size;
    max_align_t arguments[];
};

/* Owns its work. Start from {0}. */
struct work_list {
    struct work *first, *last;
};

struct CUstream_st {
    struct CUstream_st *next;
    int ordinal;
    bool blocking; /* it is ordered with the default stream */
    bool capturing, capture_spoilt;
    struct work_list pending, captured;
};

void work_add(struct work_list *list, work_function *run, const void *arguments, size_t size);
void work_free(struct work_list *list);

cudaStream_t queue_create(bool blocking);
void queue_destroy(cudaStream_t stream);

/* The stream itself, or the default one for NULL. One that was destroyed, or is another device's,
 * is a misuse. */
cudaStream_t queue_of(cudaStream_t stream);

/* Copies the arguments. */
cudaError_t queue_add(cudaStream_t stream, work_function *run, const void *arguments, size_t size);
cudaError_t queue_wait(cudaStream_t stream);
cudaError_t queue_wait_all(void);

/* While a kernel is stuck, no work runs: a wait never returns, and a query says "not ready". */
void queue_set_stuck(bool stuck);
cudaError_t queue_query(cudaStream_t stream);

/* What any call that allocates or waits must ask first: it is an error without a device, in a
 * poisoned process, and during a capture, which it spoils. */
cudaError_t queue_may_block(void);

#endif
