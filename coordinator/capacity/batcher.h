/* A simulated replica: one instance of a model behind a dynamic batcher like Triton's.
 *
 * Requests of one item wait in one queue, in the order of their arrival. The batch at its head is
 * ready when it has reached the cap, when the next request has another shape, or when its oldest
 * request has waited for the queue delay. It starts when the model is free, and takes a time that
 * is drawn from the curve's samples. Until then it goes on growing, unless there is a delay:
 * Triton's batcher then sleeps until the batch could be full, or the one before it starts.
 * (Requests of varying shapes wake it.) All rates are requests per second. */
#ifndef BATCHSWEEP_CAPACITY_BATCHER_H
#define BATCHSWEEP_CAPACITY_BATCHER_H

#include "coordinator/capacity/service.h"
#include "coordinator/capacity/traffic.h"

#define BATCHER_QUANTILE 0.99

/* The server's own time. */
struct overhead {
    double batch_ms,
        item_ms;       /* for each batch and each item in it; no other batch runs meanwhile */
    double network_ms; /* for each request; it holds up no other */
};

/* It borrows everything. */
struct batcher {
    const struct traffic *traffic;
    const struct service *services; /* one for each shape */
    size_t shapes;                  /* 1, or as many as the traffic's mix has */
    int64_t max_batch;              /* within the limit of every service */
    double queue_delay_ms;
    struct overhead overhead;
};

/* The rate at which it drains a backlog. At any higher rate the queue grows without end, however
 * good a short simulation looks. */
double batcher_saturation(const struct batcher *batcher);

/* The time of a request that finds the server idle and is served alone, for the slowest shape. */
double batcher_lone_ms(const struct batcher *batcher, double quantile);

/* The p99 of at least that many requests, rounded up by at most 0.2%. As soon as it is sure to
 * exceed `limit_ms`, the answer is INFINITY. */
double batcher_p99_ms(const struct batcher *batcher, double rate, int64_t requests,
                      double limit_ms);

/* Sets the latency of each of the first `count` requests. */
void batcher_latencies(const struct batcher *batcher, double rate, double *latencies_ms,
                       int64_t count);

#endif
