/* The simulation steps from batch to batch, and finds each one's size by bisecting the arrival
 * times. So a batch of a million costs little more than a batch of one. */
#include "coordinator/capacity/batcher.h"

#include <math.h>
#include <string.h>

#define INLINE __attribute__((always_inline)) static inline

enum {
    KNOWN_BLENDS = 64,      /* small batches are so many that their look-up is worth saving */
    WATCHED_PER_BATCH = 16, /* of larger batches, only about that many requests are timed */
    LIGHT_LOAD = 8,         /* requests in the time of the limit */
    /* Latencies are counted in bins, by the leading bits of their share of the limit. */
    OCTAVE_BITS = 9,
    BINS = 32 << OCTAVE_BITS,
    BIN_SHIFT = 52 - OCTAVE_BITS,
    FIRST_BIN = (1023 << OCTAVE_BITS) - BINS
};

typedef struct service_blend known_blends[TRAFFIC_MAX_SHAPES][KNOWN_BLENDS];

/* Its times are in mean gaps between requests, as the traffic's are. It holds copies, which the
 * compiler can keep in registers. */
struct queue {
    struct batcher batcher;
    struct traffic traffic;
    known_blends *blends;
    double gaps_per_ms, gap_ms;
    int64_t likely_most; /* few batches are larger, so the search for a size starts below it */
    int64_t head;        /* the oldest request that waits */
    int64_t draw;        /* the next batch's */
    bool draws_by_request;
    double started_at, free_at; /* of the last batch */
};

struct batch {
    int64_t first, size;
    double start, busy_ms;
};

static double overhead_ms(const struct batcher *batcher, int64_t size) {
    return batcher->overhead.batch_ms + batcher->overhead.item_ms * (double)size;
}

/* Unlike fmin and fmax, these compile to one instruction. */
INLINE double earlier(double a, double b) {
    return a < b ? a : b;
}

INLINE double later(double a, double b) {
    return a > b ? a : b;
}

INLINE double arrival(const struct traffic *traffic, int64_t request) {
    if (request < traffic->count)
        return traffic->times[request];
    int64_t within = request % traffic->count;
    return (double)(request - within) + traffic->times[within];
}

/* Within a factor of two: the size that holds the requests which arrive while it runs. */
static int64_t usual_size(const struct batcher *batcher, double rate) {
    for (int64_t size = 1;; size *= 2) {
        double cycle_ms = INFINITY;
        for (size_t shape = 0; shape < batcher->shapes; shape++)
            cycle_ms =
                fmin(cycle_ms, service_mean_ms(service_blend(&batcher->services[shape], size)));
        cycle_ms = fmax(cycle_ms + overhead_ms(batcher, size), batcher->queue_delay_ms);
        if (2 * size > batcher->max_batch || (double)size >= rate / 1000 * cycle_ms)
            return size;
    }
}

INLINE struct queue start_queue(struct batcher batcher, double rate, known_blends *blends) {
    for (size_t shape = 0; shape < batcher.shapes; shape++)
        for (int64_t size = 1; size < KNOWN_BLENDS && size <= batcher.max_batch; size++)
            (*blends)[shape][size] = service_blend(&batcher.services[shape], size);
    const struct traffic *traffic = batcher.traffic;
    return (struct queue){batcher,
                          {.count = traffic->count,
                           .times = traffic->times,
                           .draws = traffic->draws,
                           .shapes = traffic->shapes,
                           .runs = traffic->runs},
                          blends,
                          .likely_most = 4 * usual_size(&batcher, rate),
                          .gaps_per_ms = rate / 1000,
                          .gap_ms = 1000 / rate};
}

/* How many of the `most` requests from `first` on have arrived. The first has. */
INLINE int64_t count_arrived(const struct queue *queue, int64_t first, int64_t most, double now) {
    const struct traffic *traffic = &queue->traffic;
    int64_t last = first;
    if (most == 1 || arrival(traffic, first + 1) > now)
        return 1;
    if (most > queue->likely_most && arrival(traffic, first + queue->likely_most) > now)
        most = queue->likely_most;
    for (int64_t left = most; left > 1; left -= left / 2)
        last = arrival(traffic, last + left / 2) <= now ? last + left / 2 : last;
    return last - first + 1;
}

INLINE struct batch next_batch(struct queue *queue) {
    const struct batcher *batcher = &queue->batcher;
    const struct traffic *traffic = &queue->traffic;
    while (queue->head >= traffic->count) {
        queue->head -= traffic->count;
        queue->started_at -= (double)traffic->count;
        queue->free_at -= (double)traffic->count;
    }
    int64_t first = queue->head, most = batcher->max_batch, closer = first + most - 1;
    size_t shape = batcher->shapes > 1 ? traffic->shapes[first] : 0;
    if (batcher->shapes > 1 && traffic->runs[first] < most) {
        most = traffic->runs[first];
        closer = first + most;
    }
    double ready = traffic->times[first];
    if (batcher->queue_delay_ms > 0)
        ready =
            earlier(ready + batcher->queue_delay_ms * queue->gaps_per_ms, arrival(traffic, closer));
    struct batch batch = {.first = first, .start = later(ready, queue->free_at)};
    batch.size = count_arrived(queue, first, most, batch.start);
    if (batcher->queue_delay_ms > 0 && batcher->shapes == 1 && batch.size < most)
        batch.size = count_arrived(queue, first, most, later(ready, queue->started_at));
    queue->started_at = batch.start;
    struct service_blend blend = batch.size < KNOWN_BLENDS
                                     ? (*queue->blends)[shape][batch.size]
                                     : service_blend(&batcher->services[shape], batch.size);
    batch.busy_ms =
        service_ms(blend, traffic->draws[queue->draw]) + overhead_ms(batcher, batch.size);
    queue->draw += queue->draws_by_request ? batch.size : 1;
    if (queue->draw >= TRAFFIC_DRAWS)
        queue->draw %= TRAFFIC_DRAWS;
    queue->free_at = batch.start + batch.busy_ms * queue->gaps_per_ms;
    queue->head += batch.size;
    return batch;
}

INLINE double latency_ms(const struct queue *queue, const struct batch *batch, int64_t place) {
    double waited = batch->start - arrival(&queue->traffic, batch->first + place);
    return waited * queue->gap_ms + batch->busy_ms + queue->batcher.overhead.network_ms;
}

void batcher_latencies(const struct batcher *batcher, double rate, double *latencies_ms,
                       int64_t count) {
    known_blends blends;
    struct queue queue = start_queue(*batcher, rate, &blends);
    for (int64_t done = 0; done < count;) {
        struct batch batch = next_batch(&queue);
        for (int64_t place = 0; place < batch.size && done < count; place++)
            latencies_ms[done++] = latency_ms(&queue, &batch, place);
    }
}

/* The last bin, BINS, holds what is over the limit. */
INLINE int64_t bin_of(double share_of_limit) {
    int64_t bits;
    memcpy(&bits, &share_of_limit, sizeof bits);
    int64_t bin = (bits >> BIN_SHIFT) - FIRST_BIN;
    return bin < 0 ? 0 : bin > BINS ? BINS : bin;
}

static double top_of_bin(int64_t bin) {
    int64_t bits = (bin + 1 + FIRST_BIN) << BIN_SHIFT;
    double share_of_limit;
    memcpy(&share_of_limit, &bits, sizeof bits);
    return share_of_limit;
}

/* Timing only every n-th request lets a run hold thousands of batches, however large they are. The
 * stride is odd, so that it does not fall into step with full batches. */
static int64_t stride_of(const struct batcher *batcher, double rate) {
    double batch = (double)usual_size(batcher, rate);
    double changes = 0; /* of shape, for each request */
    for (size_t shape = 0; batcher->shapes > 1 && shape < batcher->shapes; shape++)
        changes += batcher->traffic->shares[shape] * (1 - batcher->traffic->shares[shape]);
    return (int64_t)(batch / fmax(batch * changes, 1) / WATCHED_PER_BATCH) | 1;
}

INLINE double p99_ms(const struct batcher *batcher, double rate, int64_t requests, double limit_ms,
                     int64_t stride) {
    /* A trace is always played to its end, since its worst burst may come last. */
    int64_t length = batcher->traffic->trace_length;
    int64_t count = (requests + length - 1) / length * length;
    int64_t allowed = (int64_t)((1 - BATCHER_QUANTILE) * (double)count);
    int64_t place = 0;
    double scale = (1 - 1e-9) / limit_ms; /* a latency that equals the limit meets it */
    int32_t bins[BINS + 1] = {0};
    known_blends blends;
    struct queue queue = start_queue(*batcher, rate, &blends);
    /* Under a light load, a draw stays with its request, so that two settings meet the same slow
     * calls. Under a heavy one the batches take the draws in turn, or they would skip most. */
    queue.draws_by_request = rate / 1000 * limit_ms < LIGHT_LOAD;
    for (int64_t done = 0; done < count && bins[BINS] <= allowed;) {
        struct batch batch = next_batch(&queue);
        for (; place < batch.size && done < count; place += stride, done++)
            bins[bin_of(latency_ms(&queue, &batch, place) * scale)]++;
        place -= batch.size;
    }
    int64_t bin = BINS;
    for (int64_t above = bins[bin]; above <= allowed; above += bins[bin])
        bin--;
    return bin == BINS ? INFINITY : top_of_bin(bin) * limit_ms;
}

double batcher_p99_ms(const struct batcher *batcher, double rate, int64_t requests,
                      double limit_ms) {
    if (batcher->max_batch > 1 || batcher->shapes > 1)
        return p99_ms(batcher, rate, requests, limit_ms, stride_of(batcher, rate));
    /* With these constants the compiler makes a copy of the loop that is several times as fast. */
    struct batcher unbatched = {batcher->traffic, batcher->services, .shapes = 1, .max_batch = 1,
                                .overhead = batcher->overhead};
    return p99_ms(&unbatched, rate, requests, limit_ms, 1);
}

/* In a backlog, a batch ends at the cap, or where the next request has another shape. */
static double backlog_ms_per_item(const struct batcher *batcher, size_t shape, double share) {
    double total_ms = 0, items = 0, reached = 1;
    int64_t size = share < 1 ? 1 : batcher->max_batch;
    for (; size <= batcher->max_batch && reached > 1e-9; size++) {
        double chance = size < batcher->max_batch ? reached * (1 - share) : reached;
        struct service_blend blend = service_blend(&batcher->services[shape], size);
        total_ms += chance * (service_mean_ms(blend) + overhead_ms(batcher, size));
        items += chance * (double)size;
        reached *= share;
    }
    return total_ms / items;
}

double batcher_saturation(const struct batcher *batcher) {
    double item_ms = 0;
    for (size_t shape = 0; shape < batcher->shapes; shape++) {
        double share = batcher->shapes > 1 ? batcher->traffic->shares[shape] : 1;
        item_ms += share * backlog_ms_per_item(batcher, shape, share);
    }
    return 1000 / item_ms;
}

double batcher_lone_ms(const struct batcher *batcher, double quantile) {
    double slowest = 0;
    for (size_t shape = 0; shape < batcher->shapes; shape++)
        slowest = fmax(slowest, service_ms(service_blend(&batcher->services[shape], 1), quantile));
    return slowest + overhead_ms(batcher, 1) + batcher->overhead.network_ms +
           (batcher->max_batch > 1 ? batcher->queue_delay_ms : 0);
}
