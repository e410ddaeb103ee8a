#include "coordinator/health/health_peers.h"

#include <math.h>

#include "common/records/stats.h"

/* The share of healthy fleets in which one test wrongly calls a device slow. */
static const double false_alarm_rate = 0.001;

enum {
    MAX_ROUNDS = 32
};

/* How many standard deviations the slowest of `count` healthy devices exceeds at that rate. This is
 * the asymptotic form of the normal quantile, good to 2% here. */
static double deviations_allowed(size_t count) {
    double rarity = log((double)count / false_alarm_rate);
    return sqrt(2 * rarity - log(4 * M_PI * rarity));
}

/* Slow devices would widen a spread taken over all devices, and so pass as healthy. The healthy set
 * therefore starts as the half nearest to the median, and grows by every device within its limit.
 * The lower median is used, because it is healthy even when half of the fleet is slow. */
struct health_peers health_find_peers(const double *scores, size_t count) {
    size_t first = (count - 1) / 2, end = first + 1;
    struct health_peers peers = {scores[first], log(HEALTH_MIN_SLOWDOWN)};
    while (2 * (end - first) < count) {
        if (first > 0 && peers.centre - scores[first - 1] <= scores[end] - peers.centre)
            first--;
        else
            end++;
    }
    for (size_t round = 0, size = 0; round < MAX_ROUNDS; round++) {
        while (first > 0 && peers.centre - scores[first - 1] <= peers.limit)
            first--;
        while (end < count && scores[end] - peers.centre <= peers.limit)
            end++;
        if (end - first == size)
            break;
        size = end - first;
        peers.centre = stats_mean(scores + first, size);
        peers.limit = fmax(log(HEALTH_MIN_SLOWDOWN),
                           deviations_allowed(count) * stats_stdev(scores + first, size));
    }
    return peers;
}
