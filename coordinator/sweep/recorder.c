#include "coordinator/sweep/recorder.h"

#include <math.h>

#include "common/util/clock.h"
#include "common/util/hash.h"
#include "coordinator/analysis/finalize.h"

/* Each job waits this many times as long as it took, and for at least a second. */
static const double WAIT_OVER_WORK = 40, MIN_WAIT_S = 1;

bool recorder_open(struct recorder *recorder, const char *path, bool refreshed,
                   struct error *error) {
    recorder->store = store_open(path, recorder->results, error);
    if (!recorder->store)
        return false;
    finalize_for_search(recorder->results);
    recorder->summarized_points = recorder->results->points.count;
    if (refreshed)
        recorder->refresh = refresh_make(recorder->store, path, recorder->results->points.count);
    return true;
}

void *recorder_add(struct recorder *recorder, const struct record_type *type, void *record) {
    record = results_put(recorder->results, type, record);
    recorder_update(recorder, type, record);
    return record;
}

void recorder_add_point(struct recorder *recorder, const struct curve *curve, struct point *point) {
    record_set_text(&point->id, hash_unique().hex);
    record_set_text(&point->curve, curve->id);
    record_set_text(&point->run, recorder->run->id);
    recorder_add(recorder, &point_type, point);
}

void recorder_update(struct recorder *recorder, const struct record_type *type, void *record) {
    if (recorder->store)
        store_note(recorder->store, type, record);
}

bool recorder_commit(struct recorder *recorder, struct error *error) {
    return !recorder->store || store_commit(recorder->store, error);
}

static void summarize(struct recorder *recorder, bool spare_open, struct error *error) {
    const struct results *results = recorder->results;
    int64_t *keys = memory_new(results->curves.count, sizeof *keys);
    for (size_t i = 0; i < results->curves.count; i++)
        keys[i] = results->curves.at[i]->check_key;
    finalize_summaries(recorder->results, spare_open);
    for (size_t i = 0; i < results->curves.count; i++) {
        store_note_summaries(recorder->store, results->curves.at[i]);
        if (results->curves.at[i]->check_key != keys[i])
            store_note(recorder->store, &curve_type, results->curves.at[i]);
        if (!store_commit(recorder->store, error))
            break;
    }
    recorder->summarized_points = results->points.count;
    free(keys);
}

static double next_turn(double began) {
    double now = clock_now();
    return now + fmax(WAIT_OVER_WORK * (now - began), MIN_WAIT_S);
}

void recorder_tend(struct recorder *recorder, bool trace, struct error *error) {
    if (!recorder->store || error->status)
        return;
    double now = clock_now();
    size_t points = recorder->results->points.count;
    if (now >= recorder->next_summaries && points != recorder->summarized_points) {
        summarize(recorder, true, error);
        recorder->next_summaries = next_turn(now);
    } else if (now >= recorder->next_catch_up) {
        store_catch_up(recorder->store, error);
        recorder->next_catch_up = next_turn(now);
    }
    if (recorder->refresh.store)
        refresh_tend(&recorder->refresh, points, trace);
}

void recorder_summarize(struct recorder *recorder, struct error *error) {
    if (recorder->store)
        summarize(recorder, false, error);
}

bool recorder_close(struct recorder *recorder, struct error *error) {
    if (!recorder->store)
        return true;
    if (recorder->refresh.store)
        refresh_stop(&recorder->refresh);
    return store_close(recorder->store, recorder->results, error);
}
