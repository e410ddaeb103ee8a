#include "coordinator/history/history.h"

#include <math.h>

#include "common/records/recommend.h"
#include "common/util/sort.h"
#include "coordinator/history/level.h"
#include "coordinator/history/missed.h"

static const char *shared_text(struct history *history, const char *text) {
    char *kept = map_get(&history->texts_by_value, text);
    if (!kept) {
        kept = text_copy(text);
        strings_take(&history->texts, kept);
        map_put(&history->texts_by_value, text, kept);
    }
    return kept;
}

static const struct setup *shared_setup(struct history *history, const struct results *results,
                                        const struct curve *curve) {
    struct setup setup = {0};
    setup_add_curve(&setup, "", results, curve);
    char *key = setup_key(&setup);
    struct setup *kept = map_get(&history->setups_by_key, key);
    if (kept) {
        setup_free(&setup);
    } else {
        kept = memory_copy(&setup, 1, sizeof setup);
        vec_push(&history->setups, kept);
        map_put(&history->setups_by_key, key, kept);
    }
    free(key);
    return kept;
}

/* `planned` is the last resort, because every run that reuses a curve plans it again. The run's
 * start gives all of a night's curves one date, though some are measured after midnight. */
static void take_times(struct history *history, const struct results *results,
                       const struct curve *curve, struct night *night) {
    const struct point *first = NULL;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->role != ROLE_SURPLUS && (!first || point->started < first->started))
            first = point;
    }
    night->run = shared_text(history, first ? first->run : curve->run);
    const struct run *run = results_find(results, &run_type, night->run);
    night->planned = isfinite(curve->planned) ? curve->planned : 0;
    night->first_point = first && isfinite(first->started) ? first->started : night->planned;
    night->started = run && isfinite(run->started) ? run->started : night->first_point;
}

static struct night_size size_of(struct history *history, const struct point *point,
                                 double throughput) {
    return (struct night_size){
        point->batch, throughput, shared_text(history, point->host),
        shared_text(history, *point->members ? point->members : point->device)};
}

static void take_sizes(struct history *history, const struct curve *curve, struct night *night) {
    struct recommendation found;
    recommend(&curve->points, budget_of_curve(curve), &found);
    night->sizes = memory_new(found.sizes.count, sizeof *night->sizes);
    for (size_t i = 0; i < found.sizes.count; i++) {
        const struct batch_stats *size = &found.sizes.at[i];
        const struct point *point = size->point;
        if (size->batch > 0 && size->throughput > 0 && isfinite(size->throughput) &&
            !point_left_cold(point))
            night->sizes[night->size_count++] = size_of(history, point, size->throughput);
    }
    if (night->size_count)
        night->recommended_batch = (found.recommended ? found.recommended : found.best)->batch;
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->role != ROLE_SURPLUS && !point_usable(point) &&
            !recommend_size_at(&found, point->batch) &&
            (!night->failed.batch || point->batch < night->failed.batch)) {
            night->failed = size_of(history, point, 0);
            night->failure = point->status;
        }
    }
    recommendation_free(&found);
}

static struct night summarize(struct history *history, const char *file,
                              const struct results *results, const struct curve *curve) {
    struct night night = {.id = text_copy(curve->id),
                          .file = shared_text(history, file),
                          .point_count = curve->points.count,
                          .status = curve->status,
                          .setup = shared_setup(history, results, curve),
                          .content = shared_text(history, curve->content),
                          .settings = shared_text(history, curve->settings)};
    take_times(history, results, curve, &night);
    take_sizes(history, curve, &night);
    return night;
}

static void clear_night(struct night *night) {
    free(night->sizes);
    free(night->id);
}

/* Of two copies of a night, one may have been made before it was finished. The files' names break a
 * tie, so that their order never matters. */
static bool is_later_copy(const struct night *a, const struct night *b) {
    if (a->point_count != b->point_count)
        return a->point_count > b->point_count;
    if ((a->status == CURVE_PARTIAL) != (b->status == CURVE_PARTIAL))
        return b->status == CURVE_PARTIAL;
    return strcmp(a->file, b->file) < 0;
}

static struct curve_history *history_of(struct history *history, const struct curve *curve) {
    char *identity = curve_identity(curve);
    struct curve_history *found = map_get(&history->by_identity, identity);
    if (!found) {
        found = memory_new(1, sizeof *found);
        vec_push(&history->curves, found);
        map_put(&history->by_identity, identity, found);
    }
    free(identity);
    return found;
}

static int by_time(const void *left, const void *right) {
    const struct night *a = *(struct night *const *)left, *b = *(struct night *const *)right;
    if (a->started != b->started)
        return ORDER(a->started, b->started);
    if (a->first_point != b->first_point)
        return ORDER(a->first_point, b->first_point);
    return a->planned != b->planned ? ORDER(a->planned, b->planned) : strcmp(a->id, b->id);
}

void history_add(struct history *history, const char *file, const struct results *results,
                 const struct curves *curves) {
    for (size_t i = 0; i < curves->count; i++) {
        struct night night = summarize(history, file, results, curves->at[i]);
        struct night *kept = map_get(&history->nights_by_id, night.id);
        struct curve_history *curve = history_of(history, curves->at[i]);
        if (!kept) {
            kept = memory_copy(&night, 1, sizeof night);
            vec_push(&curve->nights, kept);
            map_put(&history->nights_by_id, night.id, kept);
        } else if (is_later_copy(&night, kept)) {
            clear_night(kept);
            *kept = night;
        } else {
            clear_night(&night);
            continue;
        }
        if (!curve->latest || by_time(&kept, &curve->latest) >= 0) {
            if (curve->identity)
                record_free(&curve_type, curve->identity);
            curve->identity = record_copy(&curve_type, curves->at[i]);
            curve->latest = kept;
        }
    }
}

static int by_identity(const void *left, const void *right) {
    char *a = curve_identity((*(struct curve_history *const *)left)->identity);
    char *b = curve_identity((*(struct curve_history *const *)right)->identity);
    int order = strverscmp(a, b);
    free(b);
    free(a);
    return order;
}

static void keep_latest(struct curve_history *curve, size_t count) {
    size_t dropped = curve->nights.count > count ? curve->nights.count - count : 0;
    for (size_t i = 0; i < dropped; i++) {
        clear_night(curve->nights.at[i]);
        free(curve->nights.at[i]);
    }
    curve->nights.count -= dropped;
    memmove(curve->nights.at, curve->nights.at + dropped,
            curve->nights.count * sizeof *curve->nights.at);
}

static void free_curve(struct curve_history *curve) {
    keep_latest(curve, 0);
    record_free(&curve_type, curve->identity);
    free(curve->nights.at);
    free(curve->levels);
    free(curve);
}

bool history_judge(struct history *history, struct history_settings *settings,
                   struct error *error) {
    map_free(&history->nights_by_id);
    map_free(&history->by_identity);
    for (size_t i = 0; i < history->curves.count; i++) {
        struct curve_history *curve = history->curves.at[i];
        qsort(curve->nights.at, curve->nights.count, sizeof *curve->nights.at, by_time);
    }
    /* Before the filter, which must not change what is said of the curves that it keeps. */
    missed_count(history);
    bool ok = true;
    size_t kept = 0;
    for (size_t i = 0; i < history->curves.count; i++) {
        struct curve_history *curve = history->curves.at[i];
        struct curves wanted = {&curve->identity, 1, 1};
        ok = ok && current_filter(&wanted, &settings->filter, error);
        if (!wanted.count || curve->missed >= settings->max_nights) {
            free_curve(curve);
            continue;
        }
        keep_latest(curve, settings->max_nights - curve->missed);
        level_nights(curve);
        curve->trend = trend_find(curve->levels, curve->nights.count, settings->threshold);
        history->curves.at[kept++] = curve;
    }
    history->curves.count = kept;
    if (kept)
        qsort(history->curves.at, kept, sizeof *history->curves.at, by_identity);
    return ok;
}

void history_free(struct history *history) {
    for (size_t i = 0; i < history->curves.count; i++)
        free_curve(history->curves.at[i]);
    for (size_t i = 0; i < history->setups.count; i++) {
        setup_free(history->setups.at[i]);
        free(history->setups.at[i]);
    }
    free(history->curves.at);
    free(history->setups.at);
    strings_free(&history->texts);
    map_free(&history->by_identity);
    map_free(&history->nights_by_id);
    map_free(&history->texts_by_value);
    map_free(&history->setups_by_key);
}
