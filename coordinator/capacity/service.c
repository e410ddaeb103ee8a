#include "coordinator/capacity/service.h"

#include <assert.h>
#include <math.h>

#include "common/records/samples.h"
#include "common/records/stats.h"
#include "common/records/strategy.h"
#include "common/util/sort.h"
#include "coordinator/capacity/spikes.h"

enum {
    STAND_IN_SAMPLES = 50 /* one of them is the p99, which is then the 99th percentile again */
};

/* Only a damaged file has other times, and they could keep a search from ending. */
static bool is_plausible(double ms) {
    return ms >= 1e-9 && ms <= 1e12;
}

static const struct point *first_fault(const struct rated_curve *rated) {
    const struct point *fault = NULL;
    for (size_t i = 0; i < rated->curve->points.count; i++) {
        const struct point *point = rated->curve->points.at[i];
        /* A model with a fixed batch refuses every other size, which is no fault. */
        bool is_served = !rated->curve->fixed_batch || point->batch == rated->curve->fixed_batch;
        if (is_served && point->role != ROLE_SURPLUS && !point_usable(point) &&
            !recommend_size_at(&rated->recommendation, point->batch) &&
            (!fault || point->batch < fault->batch))
            fault = point;
    }
    return fault;
}

/* From the same points as a report's p99. */
static void add_samples(const struct curve *curve, struct service_size *size) {
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->batch != size->batch || point->role == ROLE_SURPLUS || !point_usable(point) ||
            point->stage >= STAGE_PAIR || !samples_tail_count(point))
            continue;
        struct series samples = series_read(&point->samples);
        for (size_t j = (size_t)point->kept_first; j < samples.count; j++)
            if (is_plausible(samples.at[j]))
                vec_push(&size->ms, samples.at[j]);
        free(samples.at);
    }
}

struct service service_of(const struct rated_curve *rated) {
    struct service service = {.rated = rated, .fault = first_fault(rated)};
    for (size_t i = 0; i < rated->recommendation.sizes.count; i++) {
        const struct batch_stats *stats = &rated->recommendation.sizes.at[i];
        if ((service.fault && stats->batch > service.fault->batch) || stats->batch < 1 ||
            stats->batch > INT32_MAX || !is_plausible(stats->mean_ms))
            break;
        struct service_size size = {.batch = stats->batch};
        add_samples(rated->curve, &size);
        size.samples = size.ms.count;
        for (int j = 0; !size.samples && j < STAND_IN_SAMPLES; j++)
            vec_push(&size.ms, j || !is_plausible(stats->p99_ms) ? stats->mean_ms : stats->p99_ms);
        qsort(size.ms.at, size.ms.count, sizeof *size.ms.at, sort_by_real);
        vec_push(&service.sizes, size);
    }
    spikes_share(service.sizes.at, service.sizes.count);
    for (size_t i = 0; i < service.sizes.count; i++) {
        struct service_size *size = &service.sizes.at[i];
        size->mean_ms = stats_mean(size->ms.at, size->ms.count);
    }
    return service;
}

void service_free(struct service *service) {
    for (size_t i = 0; i < service->sizes.count; i++)
        free(service->sizes.at[i].ms.at);
    free(service->sizes.at);
    *service = (struct service){0};
}

struct service_blend service_blend(const struct service *service, int64_t batch) {
    assert(batch >= 1 && batch <= service_limit(service));
    const struct service_size *above = service->sizes.at;
    while (above->batch < batch)
        above++;
    if (above->batch == batch || above == service->sizes.at)
        return (struct service_blend){above, above, 0};
    const struct service_size *below = above - 1;
    return (struct service_blend){
        below, above, (double)(batch - below->batch) / (double)(above->batch - below->batch)};
}

double service_mean_ms(struct service_blend blend) {
    return blend.below->mean_ms + blend.weight * (blend.above->mean_ms - blend.below->mean_ms);
}
