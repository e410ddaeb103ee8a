/* The memory that each batch size needs. ONNX Runtime's arena never shrinks by itself, and grows in
 * steps that depend on what came before, so only a new session shows what a server would need for a
 * size. Opening one is slow, and a search returns to its sizes often. So a size gets a new session
 * the first time, and that footprint is what every later visit reports. */
#ifndef BATCHSWEEP_ONNX_FOOTPRINTS_H
#define BATCHSWEEP_ONNX_FOOTPRINTS_H

#include "common/util/memory.h"
#include "worker/probes/kit/reply.h"

struct footprint {
    size_t batch;
    double bytes;
};

/* Start from {0}, and free `sizes.at`. */
struct footprints {
    VEC(struct footprint) sizes;
    size_t current;    /* in sizes */
    bool session_used; /* the session has run */
    bool is_own;       /* it has run only in this visit, and the footprint is not settled */
};

/* Starts a visit to a size. True if the caller must first replace the session. */
bool footprints_begin(struct footprints *footprints, size_t batch);

/* On a size's first visit, makes `bytes` its footprint, whatever later runs use. */
void footprints_settle(struct footprints *footprints, double bytes);

/* Given a reply to `run` whose `memory_bytes` is the memory in use, makes that the footprint. */
void footprints_report(struct footprints *footprints, struct reply *reply);

#endif
