#include "coordinator/sweep/conversions.h"

#include "common/spec/converted.h"

/* A stored hash stays: if the file has been made again, the earlier points are not of it. */
static bool needs_hash(const struct curve *curve, const struct run *run) {
    if (!*curve->converted_file || *curve->converted_content)
        return false;
    for (size_t i = 0; i < curve->points.count; i++)
        if (point_usable(curve->points.at[i]) && text_equal(curve->points.at[i]->run, run->id))
            return true;
    return false;
}

static bool has_signal(struct heartbeat *heartbeat) {
    if (!heartbeat->signal)
        heartbeat->signal = transport_take_signal();
    return heartbeat->signal != 0;
}

void conversions_hash(const struct plan *plan, struct recorder *recorder,
                      struct heartbeat *heartbeat) {
    struct file_cache cache = {0};
    for (size_t i = 0; i < plan->count; i++) {
        struct curve *curve = plan->at[i]->curve;
        struct hash hash;
        if (needs_hash(curve, recorder->run) && !has_signal(heartbeat) &&
            converted_hash(curve->converted_file, &cache, &hash, &(struct error){0})) {
            record_set_text(&curve->converted_content, hash.hex);
            recorder_update(recorder, &curve_type, curve);
        }
    }
    file_cache_free(&cache);
}
