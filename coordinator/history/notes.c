#include "coordinator/history/notes.h"

#include <inttypes.h>
#include <math.h>

#include "common/records/stats.h"
#include "common/util/sort.h"
#include "coordinator/history/level.h"

/* A slow night is below this share of the upper quartile of the recent ones. */
#define SLOW_NIGHT 0.85

enum {
    RECENT_NIGHTS = 12
};

char *notes_of_night(const struct night *night, int64_t batch) {
    const char *failure = point_status_names[night->failure];
    if (night->source && night->source->batch == batch)
        return text_copy("");
    if (night->status == CURVE_PARTIAL)
        return text_copy("unfinished");
    if (!night->size_count)
        return text_copy(night->failed.batch ? failure : "failed");
    if (level_is_cut_off(night, batch))
        return text_format("%s at batch %" PRId64, failure, night->failed.batch);
    return night->source ? text_format("scaled from batch %" PRId64, night->source->batch)
                         : text_copy("no batch size in common");
}

static void note_unused_nights(const struct curve_history *curve, struct text *note) {
    size_t levels = 0, unrelated = 0;
    for (size_t i = 0; i < curve->nights.count; i++) {
        levels += curve->nights.at[i]->source != NULL;
        unrelated += !levels && level_is_unrelated(curve->nights.at[i]);
    }
    if (levels && !curve->trend.judged)
        text_add_item(note, "; ", "too few nights %sto judge",
                      levels < TREND_MIN_NIGHTS ? "" : "are alike ");
    if (unrelated)
        text_add_item(note, "; ", "not compared with %zu earlier night%s at other batch sizes",
                      unrelated, text_plural(unrelated));
}

/* Slow nights that keep coming, but never in a row, are noise or outliers to the fit. */
static void note_slow_nights(const struct curve_history *curve, struct text *note) {
    const struct trend *trend = &curve->trend;
    size_t from = 0, count = 0, slow = 0;
    for (size_t i = 0; i < trend->change_count; i++)
        from = trend->changes[i].last > from ? trend->changes[i].last : from;
    double levels[RECENT_NIGHTS];
    for (size_t i = curve->nights.count; i-- > from && count < RECENT_NIGHTS;)
        if (!isnan(curve->levels[i].level))
            levels[count++] = curve->levels[i].level;
    if (count < TREND_MIN_NIGHTS)
        return;
    qsort(levels, count, sizeof *levels, sort_by_real);
    while (levels[slow] < SLOW_NIGHT * levels[3 * count / 4])
        slow++;
    if (slow >= TREND_LASTING)
        text_add_item(
            note, "; ", "%zu of the last %zu nights are slow, at %.2fx the others", slow, count,
            stats_quantile(levels, slow, 0.5) / stats_quantile(levels + slow, count - slow, 0.5));
}

static void note_lacking(const struct curve_history *curve, struct text *note) {
    size_t count = curve->nights.count, lacking = 0;
    while (lacking < count && !curve->nights.at[count - 1 - lacking]->source)
        lacking++;
    char *why = notes_of_night(curve->latest, curve->batch);
    if (lacking == 1)
        text_add_item(note, "; ", "no level on the last night: %s", why);
    else if (lacking)
        text_add_item(note, "; ", "no level on the last %zu nights: %s", lacking, why);
    free(why);
}

static void note_last_outliers(const struct curve_history *curve, struct text *note) {
    size_t count = curve->nights.count, outliers = 0;
    struct text ratios = {0};
    while (outliers < count && curve->levels[count - 1 - outliers].outlier)
        outliers++;
    for (size_t i = count - outliers; i < count; i++)
        text_add_item(&ratios, " and ", "%.2fx",
                      curve->levels[i].level / curve->trend.latest_level);
    if (outliers == 1)
        text_add_item(note, "; ", "the last night is an outlier, at %s", ratios.data);
    else if (outliers)
        text_add_item(note, "; ", "the last %zu nights are outliers, at %s", outliers, ratios.data);
    free(ratios.data);
}

char *notes_of_curve(const struct curve_history *curve) {
    const struct trend *trend = &curve->trend;
    struct text note = {0};
    if (curve->missed)
        text_add_item(&note, "; ", "no longer measured: missed about %zu nights", curve->missed);
    note_unused_nights(curve, &note);
    if (trend->verdict != TREND_SLOWER && trend->change_count &&
        trend->changes[trend->change_count - 1].ratio < 1)
        text_add_item(&note, "; ", "its latest change is a slowdown");
    note_slow_nights(curve, &note);
    note_lacking(curve, &note);
    note_last_outliers(curve, &note);
    return text_take(&note);
}
