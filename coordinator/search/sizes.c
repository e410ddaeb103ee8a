#include "coordinator/search/sizes.h"

static size_t listed_up_to(const struct search_settings *settings, int64_t batch) {
    size_t low = 0, high = settings->batch_size_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (settings->batch_sizes[middle] <= batch)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t raise_to_floor(const struct search_settings *settings, int64_t batch) {
    return batch < settings->min_batch ? settings->min_batch - 1 : batch;
}

int64_t sizes_after(const struct search_settings *settings, int64_t batch) {
    batch = raise_to_floor(settings, batch);
    if (batch >= settings->max_batch)
        return 0;
    if (settings->batch_size_count) {
        size_t next = listed_up_to(settings, batch);
        bool exists =
            next < settings->batch_size_count && settings->batch_sizes[next] <= settings->max_batch;
        return exists ? settings->batch_sizes[next] : 0;
    }
    uint64_t power = batch ? UINT64_C(2) << (63 - __builtin_clzll(batch)) : 1;
    return power < (uint64_t)settings->max_batch ? (int64_t)power : settings->max_batch;
}

int64_t sizes_doubled(const struct search_settings *settings, int64_t batch) {
    int64_t next = sizes_after(settings, batch);
    if (!next || !settings->batch_size_count)
        return next;
    int64_t limit = batch > settings->max_batch / 2 ? settings->max_batch : 2 * batch;
    return limit > next ? settings->batch_sizes[listed_up_to(settings, limit) - 1] : next;
}

int64_t sizes_between(const struct search_settings *settings, int64_t low, int64_t high) {
    low = raise_to_floor(settings, low);
    if (!settings->batch_size_count)
        return high - low > 1 ? low + (high - low) / 2 : 0;
    size_t first = listed_up_to(settings, low), end = listed_up_to(settings, high - 1);
    return first < end ? settings->batch_sizes[first + (end - first) / 2] : 0;
}
