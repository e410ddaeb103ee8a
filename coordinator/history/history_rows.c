#include "coordinator/history/history_rows.h"

#include <math.h>
#include <time.h>

#include "coordinator/analysis/generation.h"
#include "coordinator/history/causes.h"
#include "coordinator/history/notes.h"
#include "coordinator/output/json_row.h"

/* In local time, so that it agrees with a file that `date` named on that evening. */
static void put_date(cJSON *row, const char *key, const struct night *night) {
    char date[32] = "";
    struct tm parts;
    time_t when = night && night->started > 0 && night->started < 1e11 ? (time_t)night->started : 0;
    if (when && localtime_r(&when, &parts))
        strftime(date, sizeof date, "%F %R", &parts);
    json_row_text(row, key, date);
}

static void put_since(cJSON *row, const struct night *night) {
    json_row_number(row, "since", night ? night->started : NAN);
    put_date(row, "since_date", night);
    json_row_text(row, "since_run", night ? night->run : NULL);
    json_row_text(row, "since_file", night ? night->file : NULL);
}

/* Frees them. */
static void put_differences(cJSON *row, struct setup_differences *differences) {
    cJSON *list = cJSON_AddArrayToObject(row, "differences");
    struct text summary = {0};
    for (size_t i = 0; i < differences->count; i++) {
        const struct setup_difference *difference = &differences->at[i];
        const char *before = difference->values[0], *after = difference->values[1];
        cJSON *item = json_append_object(list);
        json_row_text(item, "what", difference->what);
        json_row_text(item, "before", before);
        json_row_text(item, "after", after);
        text_add_item(&summary, "; ", "%s: %s -> %s", difference->what, *before ? before : "none",
                      *after ? after : "none");
    }
    json_row_text(row, "what_changed", summary.data);
    free(summary.data);
    setup_differences_free(differences);
}

/* Adds the keys that a curve shares with its decisive change. They are null without a change. */
static void put_change(cJSON *row, const struct curve_history *curve,
                       const struct trend_change *change) {
    struct setup_differences differences = {0};
    if (change)
        causes_of_change(curve, change, &differences);
    json_row_text(row, "kind", !change ? NULL : change->is_drift ? "drift" : "step");
    put_since(row, change ? curve->nights.at[change->first] : NULL);
    put_differences(row, &differences);
}

static cJSON *change_row(const struct curve_history *curve, const struct trend_change *change) {
    struct night *const *nights = curve->nights.at;
    cJSON *row = cJSON_CreateObject();
    json_row_number(row, "change", change->ratio);
    put_change(row, curve, change);
    json_row_number(row, "until", nights[change->last]->started);
    put_date(row, "until_date", nights[change->last]);
    double range[] = {nights[change->after + 1]->started, nights[change->latest]->started};
    json_row_put(row, "since_range", cJSON_CreateDoubleArray(range, 2));
    return row;
}

static void put_note(cJSON *row, char *note) {
    json_row_text(row, "note", note);
    free(note);
}

static void put_tokens(cJSON *row, const struct curve_history *curve) {
    struct lengths lengths = curve_lengths(curve->identity);
    double tokens = (double)lengths.new_tokens;
    if (!lengths.new_tokens)
        return;
    generation_put_lengths(row, lengths);
    json_row_number(row, "first_tokens_per_s", curve->trend.first_level * tokens);
    json_row_number(row, "latest_tokens_per_s", curve->trend.latest_level * tokens);
}

cJSON *history_row_summary(const struct curve_history *curve) {
    const struct trend *trend = &curve->trend;
    cJSON *row = cJSON_CreateObject();
    size_t nights = 0;
    for (size_t i = 0; i < curve->nights.count; i++)
        nights += curve->nights.at[i]->source != NULL;
    json_row_identity(row, curve->identity);
    json_row_text(row, "verdict", trend_verdict_names[trend->verdict]);
    json_row_number(row, "change", trend->latest_level / trend->first_level);
    put_change(row, curve,
               trend->verdict == TREND_STEADY ? NULL : &trend->changes[trend->decisive]);
    json_row_count(row, "batch", curve->batch);
    json_row_number(row, "nights", (double)nights);
    put_date(row, "latest_date", curve->latest);
    json_row_number(row, "first_level", trend->first_level);
    json_row_number(row, "latest_level", trend->latest_level);
    put_tokens(row, curve);
    json_row_number(row, "noise", trend->noise);
    put_note(row, notes_of_curve(curve));
    json_row_number(row, "failed_nights", (double)trend->failing);
    json_row_number(row, "missed_nights", (double)curve->missed);
    cJSON *changes = cJSON_AddArrayToObject(row, "changes");
    for (size_t i = 0; i < trend->change_count; i++)
        cJSON_AddItemToArray(changes, change_row(curve, &trend->changes[i]));
    return row;
}

/* `previous` is the last earlier night with a level, or NULL. */
static cJSON *night_row(const struct curve_history *curve, size_t index,
                        const struct night *previous) {
    const struct night *night = curve->nights.at[index];
    const struct trend_night *level = &curve->levels[index];
    cJSON *row = cJSON_CreateObject();
    json_row_text(row, "run", night->run);
    json_row_text(row, "file", night->file);
    json_row_number(row, "started", night->started);
    put_date(row, "date", night);
    json_row_number(row, "level", level->level);
    json_row_number(row, "fitted", level->fitted);
    json_row_put(row, "outlier", cJSON_CreateBool(level->outlier));
    json_row_count(row, "recommended_batch", night->recommended_batch);
    json_row_text(row, "host", night->source ? night->source->host : NULL);
    json_row_text(row, "device", night->source ? night->source->device : NULL);
    put_note(row, notes_of_night(night, curve->batch));
    struct setup_differences differences = {0};
    if (previous && night->source)
        causes_between(previous, night, &differences);
    put_differences(row, &differences);
    return row;
}

cJSON *history_row(const struct curve_history *curve) {
    cJSON *row = history_row_summary(curve), *runs = cJSON_AddArrayToObject(row, "runs");
    const struct night *previous = NULL;
    for (size_t i = 0; i < curve->nights.count; i++) {
        cJSON_AddItemToArray(runs, night_row(curve, i, previous));
        previous = curve->nights.at[i]->source ? curve->nights.at[i] : previous;
    }
    return row;
}
