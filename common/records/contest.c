#include "common/records/contest.h"

#include <math.h>

#include "common/records/stats.h"
#include "common/records/strategy.h"

static bool is_turn(struct contender contender, const struct point *point) {
    return point->stage >= STAGE_PAIR && point->role != ROLE_SURPLUS && point_usable(point) &&
           point->batch == contender.recommendation->recommended->batch;
}

/* The logarithm of a's throughput over b's, in each pair of turns. */
static struct series paired_gains(struct contender a, struct contender b) {
    struct series gains = {0};
    for (size_t i = 0; i < a.points->count; i++) {
        const struct point *own = a.points->at[i];
        for (size_t j = 0; is_turn(a, own) && j < b.points->count; j++) {
            const struct point *other = b.points->at[j];
            if (is_turn(b, other) && other->stage == own->stage &&
                text_equal(other->run, own->run) && text_equal(other->device, own->device))
                vec_push(&gains, log(own->throughput / other->throughput));
        }
    }
    return gains;
}

static bool share_a_device(struct contender a, struct contender b) {
    return text_equal(a.recommendation->recommended->point->device,
                      b.recommendation->recommended->point->device);
}

static double margin_of(struct contender contender) {
    return noise_margin(&contender.recommendation->noise,
                        &contender.recommendation->recommended->estimate);
}

struct contest contest_between(struct contender a, struct contender b) {
    double ratio =
        a.recommendation->recommended->throughput / b.recommendation->recommended->throughput;
    double margin = hypot(margin_of(a), margin_of(b));
    double doubt = hypot(margin, share_a_device(a, b) ? 0 : NOISE_DEVICE_MARGIN);
    struct series gains = paired_gains(a, b);
    /* The pairs and the curves' own figures each count as far as they are certain. */
    if (gains.count > 1) {
        double paired =
            stats_t95(gains.count - 1.0) * stats_stdev(gains.at, gains.count) / sqrt(gains.count) +
            NOISE_MIN_ERROR;
        double share = doubt * doubt / (doubt * doubt + paired * paired);
        ratio *= exp(share * (stats_mean(gains.at, gains.count) - log(ratio)));
        margin = doubt = paired * sqrt(share);
    }
    free(gains.at);
    return (struct contest){ratio, noise_ties(ratio, margin),
                            doubt > RECOMMEND_TOLERANCE && noise_ties(ratio, doubt)};
}
