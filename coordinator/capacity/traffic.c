#include "coordinator/capacity/traffic.h"

#include <assert.h>
#include <math.h>

#include "common/util/memory.h"

/* Each block holds evenly spaced fractions in random order. Unlike independent draws, they have
 * just the right share of short gaps and of slow samples, which removes most of the error at a light
 * load. The blocks are shifted against each other, so that together they are finer. */
static double *shuffled_fractions(int64_t count, uint16_t seed, uint16_t stream) {
    static const int shifts[] = {7, 12, 1, 10, 5, 14, 3, 8, 6, 13, 0, 11, 4, 15, 2, 9};
    unsigned short state[3] = {0x330E, stream, seed};
    double *fractions = memory_new((size_t)count, sizeof *fractions);
    for (int64_t first = 0; first < count; first += TRAFFIC_BLOCK) {
        double *block = fractions + first, size = fmin((double)(count - first), TRAFFIC_BLOCK);
        double shift = (shifts[first / TRAFFIC_BLOCK % 16] + 0.5) / 16;
        for (int i = 0; i < size; i++) {
            int other = (int)(erand48(state) * (i + 1));
            block[i] = block[other];
            block[other] = (i + shift) / size;
        }
    }
    return fractions;
}

static double *poisson_times(int64_t count, uint16_t seed) {
    double *times = shuffled_fractions(count, seed, 1), now = 0;
    for (int64_t i = 0; i < count; i++) {
        double gap = -log(times[i]);
        times[i] = now;
        now += gap;
    }
    return times;
}

/* One mean gap joins the end of the trace to its start. */
static double *replayed_times(int64_t count, const struct series *timestamps) {
    int64_t length = (int64_t)timestamps->count;
    const double *at = timestamps->at;
    double span = at[length - 1] - at[0], *times = memory_new((size_t)count, sizeof *times);
    assert(span > 0);
    for (int64_t i = 0; i < count; i++)
        times[i] =
            (double)(i - i % length) + (at[i % length] - at[0]) / span * (double)(length - 1);
    return times;
}

void traffic_make(const struct series *timestamps, uint16_t seed, struct traffic *traffic) {
    bool replays = timestamps && timestamps->count;
    int64_t length = replays ? (int64_t)timestamps->count : 1;
    int64_t count = (TRAFFIC_REQUESTS + length - 1) / length * length;
    *traffic = (struct traffic){
        .count = count,
        .trace_length = length,
        .times = replays ? replayed_times(count, timestamps) : poisson_times(count, seed),
        .draws = memory_new((size_t)count, sizeof *traffic->draws),
    };
    double *fractions = shuffled_fractions(count, seed, 2);
    for (int64_t i = 0; i < count; i++)
        traffic->draws[i] = fminf((float)fractions[i], nextafterf(1, 0));
    free(fractions);
}

void traffic_mix(struct traffic *traffic, const double *weights, size_t count) {
    assert(count <= TRAFFIC_MAX_SHAPES);
    double total = 0, *fractions = shuffled_fractions(traffic->count, 0, 3);
    for (size_t shape = 0; shape < count; shape++)
        total += weights[shape];
    for (size_t shape = 0; shape < count; shape++)
        traffic->shares[shape] = weights[shape] / total;
    traffic->shapes = memory_new((size_t)traffic->count, sizeof *traffic->shapes);
    traffic->runs = memory_new((size_t)traffic->count, sizeof *traffic->runs);
    for (int64_t i = traffic->count; i-- > 0;) {
        uint8_t shape = 0;
        while (shape + 1U < count && fractions[i] >= traffic->shares[shape])
            fractions[i] -= traffic->shares[shape++];
        bool continues = i + 1 < traffic->count && traffic->shapes[i + 1] == shape;
        traffic->shapes[i] = shape;
        traffic->runs[i] = continues ? traffic->runs[i + 1] + 1 : 1;
    }
    free(fractions);
}

void traffic_free(struct traffic *traffic) {
    free(traffic->times);
    free(traffic->draws);
    free(traffic->shapes);
    free(traffic->runs);
    *traffic = (struct traffic){0};
}
