/* The GPU that an ONNX model runs on. CUDA is opened at run time, so that the probe builds without
 * the toolkit and shares whichever CUDA runtime ONNX Runtime's provider has brought. */
#ifndef BATCHSWEEP_GPU_GPU_H
#define BATCHSWEEP_GPU_GPU_H

#include "worker/probes/kit/reply.h"

/* The calls that are used, each of which is the same in CUDA 11, 12 and 13. */
#define CARD_CALLS(F)                                                                              \
    F(SetDevice, int)                                                                              \
    F(DeviceGetAttribute, int *, int, int)                                                         \
    F(DeviceSynchronize, void)                                                                     \
    F(RuntimeGetVersion, int *)                                                                    \
    F(MemGetInfo, size_t *, size_t *)                                                              \
    F(Malloc, void **, size_t)                                                                     \
    F(Free, void *)                                                                                \
    F(MallocHost, void **, size_t)                                                                 \
    F(FreeHost, void *)                                                                            \
    F(MemcpyAsync, void *, const void *, size_t, int, void *)                                      \
    F(MemsetAsync, void *, int, size_t, void *)                                                    \
    F(StreamCreate, void **)                                                                       \
    F(StreamDestroy, void *)                                                                       \
    F(EventCreate, void **)                                                                        \
    F(EventDestroy, void *)                                                                        \
    F(EventRecord, void *, void *)                                                                 \
    F(EventElapsedTime, float *, void *, void *)

#define CARD_MEMBER(name, ...) int (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)

/* Start from {0}; card_close frees it however far it got. All work goes to the one stream. */
struct card {
    CARD_CALLS(CARD_MEMBER)
    const char *(*GetErrorString)(int);
    int ordinal, capability; /* the major compute capability */
    void *stream, *started, *ended;
    void *flusher; /* NULL unless L2 is to be flushed */
    size_t flusher_bytes;
};

/* Sets the ordinal of the visible GPU, or MIG instance, with that UUID. */
bool card_find(struct card *card, const char *id, struct reply *reply);

/* Comes after the provider has loaded. */
bool card_open(struct card *card, bool flush_l2, struct reply *reply);
void card_close(struct card *card);

/* Each fails with `oom` where there is no room. Freeing accepts NULL. */
bool card_allocate(const struct card *card, bool pinned, size_t bytes, void **block,
                   struct reply *reply);
void card_free(const struct card *card, bool pinned, void *block);

/* Both only queue the copy. */
bool card_upload(const struct card *card, void *to, const void *from, size_t bytes,
                 struct reply *reply);
bool card_download(const struct card *card, void *to, const void *from, size_t bytes,
                   struct reply *reply);

/* Until the whole device is quiet: a provider may use streams of its own as well. */
bool card_wait(const struct card *card, struct reply *reply);

/* A sample's bounds on the device's clock. The first flushes L2; the second waits. */
bool card_begin_sample(const struct card *card, struct reply *reply);
bool card_end_sample(const struct card *card, struct reply *reply);
bool card_sample_ms(const struct card *card, double *ms, struct reply *reply);

/* Puts the memory in use in the reply. */
bool card_report_memory(const struct card *card, struct reply *reply);

#endif
