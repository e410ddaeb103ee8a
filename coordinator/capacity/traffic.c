#include "coordinator/capacity/traffic.h"

#include <assert.h>
#include <math.h>

#include "common/util/memory.h"

/* Each block holds evenly spaced fractions in random order. Unlike independent draws, they have
 * just the right share of short gaps and of slow samples, which removes most of the error at a
 * light load. The blocks are shifted against each other, so that together they are finer. */
static double *shuffled_fractions(int64_t count, int block_size, uint16_t seed, uint16_t stream) {
    const double golden_ratio = (1 + sqrt(5)) / 2;
    unsigned short state[3] = {0x330E, stream, seed};
    double *fractions = memory_new((size_t)count, sizeof *fractions), shift = 0.5;
    for (int64_t first = 0; first < count; first += block_size) {
        double *block = fractions + first, size = fmin((double)(count - first), block_size);
        for (int i = 0; i < size; i++) {
            int other = (int)(erand48(state) * (i + 1));
            block[i] = block[other];
            block[other] = (i + shift) / size;
        }
        shift = fmod(shift + golden_ratio, 1);
    }
    return fractions;
}

static double *poisson_times(int64_t count, uint16_t seed) {
    double *times = shuffled_fractions(count, TRAFFIC_BLOCK, seed, 1), now = 0;
    for (int64_t i = 0; i < count; i++) {
        double gap = -log(times[i]);
        times[i] = now;
        now += gap;
    }
    for (int64_t i = 0; i < count; i++)
        times[i] *= (double)count / now;
    return times;
}

/* A recording is more likely to have been cut in a long gap than in a short one. So the gap that
 * joins its end to its start is the mean weighted by length, which keeps two bursts apart. */
static double *replayed_times(int64_t count, const struct series *timestamps) {
    int64_t length = (int64_t)timestamps->count;
    const double *at = timestamps->at;
    double span = at[length - 1] - at[0], joint = 0;
    assert(span > 0);
    for (int64_t i = 1; i < length; i++)
        joint += pow((at[i] - at[i - 1]) / span, 2);
    double *times = memory_new((size_t)count, sizeof *times), scale = (double)length / (1 + joint);
    for (int64_t i = 0; i < count; i++)
        times[i] = (double)(i - i % length) + (at[i % length] - at[0]) / span * scale;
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
        .draws = shuffled_fractions(TRAFFIC_DRAWS, TRAFFIC_DRAW_BLOCK, seed, 2),
    };
}

void traffic_mix(struct traffic *traffic, const double *weights, size_t count) {
    assert(count <= TRAFFIC_MAX_SHAPES);
    double total = 0, *fractions = shuffled_fractions(traffic->count, TRAFFIC_BLOCK, 0, 3);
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
