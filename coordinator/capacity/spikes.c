/* If one call in 200 is slow, a third of the sizes with 200 samples catch none, and a search would
 * pick just those. So a size with less than the curve's share of spikes is brought up to it. None
 * loses a spike, and a size whose count differs by more than chance neither lends nor borrows.
 *
 * A spike may be a stall of a fixed length, or a call that is slower by a factor. The samples
 * seldom say which, so a borrowed one is the shorter of the two. */
#include "coordinator/capacity/spikes.h"

#include <math.h>

#include "common/records/stats.h"
#include "common/util/sort.h"

#define SPIKE 2 /* times the median */
#define BEYOND_CHANCE 1e-3

enum {
    FINE_COUNT = 2000 /* times that can hold a share to within 0.025% */
};

struct spike {
    double ms, median_ms;
};

struct pool {
    VEC(struct spike) spikes;
    double samples;
};

static double median_of(const struct service_size *size) {
    return size->ms.at[size->ms.count / 2];
}

static size_t count_spikes(const struct service_size *size) {
    size_t count = 0;
    while (size->samples && size->ms.at[size->ms.count - 1 - count] > SPIKE * median_of(size))
        count++;
    return count;
}

static struct pool pool_of(const struct service_size *sizes, size_t count) {
    double spikes = 0, samples = 0;
    for (size_t i = 0; i < count; i++) {
        spikes += (double)count_spikes(&sizes[i]);
        samples += (double)sizes[i].samples;
    }
    struct pool pool = {0};
    for (const struct service_size *size = sizes; size < sizes + count; size++) {
        size_t own = count_spikes(size);
        if (own &&
            1 - stats_binomial_cdf((double)own - 1, (double)size->samples, spikes / samples) <
                BEYOND_CHANCE)
            continue;
        pool.samples += (double)size->samples;
        for (size_t i = size->ms.count - own; i < size->ms.count; i++)
            vec_push(&pool.spikes, (struct spike){size->ms.at[i], median_of(size)});
    }
    return pool;
}

/* Ascending. */
static struct series spikes_at(const struct pool *pool, double median_ms) {
    struct series ms = {0};
    for (size_t i = 0; i < pool->spikes.count; i++) {
        struct spike spike = pool->spikes.at[i];
        vec_push(&ms, fmin(median_ms + spike.ms - spike.median_ms,
                           median_ms * spike.ms / spike.median_ms));
    }
    qsort(ms.at, ms.count, sizeof *ms.at, sort_by_real);
    return ms;
}

/* Its own samples are repeated, so that it can take a fraction of a spike. */
static void borrow(struct service_size *size, const struct pool *pool) {
    double share = (double)pool->spikes.count / pool->samples, own = (double)count_spikes(size);
    size_t copies = (FINE_COUNT + size->samples - 1) / size->samples;
    long missing = lround((share * (double)size->samples - own) * (double)copies);
    if (missing <= 0 || stats_binomial_cdf(own, (double)size->samples, share) < BEYOND_CHANCE)
        return;
    struct series spikes = spikes_at(pool, median_of(size));
    for (size_t i = size->samples; i < copies * size->samples; i++) {
        double ms = size->ms.at[i % size->samples];
        vec_push(&size->ms, ms);
    }
    for (long i = 0; i < missing; i++) {
        double quantile = ((double)i + 0.5) / (double)missing;
        size->borrowed_ms = spikes.at[(size_t)(quantile * (double)spikes.count)];
        vec_push(&size->ms, size->borrowed_ms);
    }
    qsort(size->ms.at, size->ms.count, sizeof *size->ms.at, sort_by_real);
    free(spikes.at);
}

void spikes_share(struct service_size *sizes, size_t count) {
    struct pool pool = pool_of(sizes, count);
    for (size_t i = 0; pool.spikes.count && i < count; i++)
        if (sizes[i].samples)
            borrow(&sizes[i], &pool);
    free(pool.spikes.at);
}
