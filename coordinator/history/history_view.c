#include "coordinator/history/history_view.h"

#include <math.h>

#include "common/records/stats.h"
#include "coordinator/analysis/generation.h"
#include "coordinator/history/history_rows.h"
#include "coordinator/output/json_row.h"
#include "coordinator/output/table.h"
#include "coordinator/report/html/page/page.h"

/* A sparkline spans at least this ratio, so that a little noise does not look like a change. */
#define MIN_SPARK_SPAN 1.15

enum {
    MAX_SPARK_WIDTH = 30
};

/* history.js, which the build embeds. */
extern const char history_script[];

/* The keys of a curve or a night that text and the page show in tokens, if it generates. */
static const char *const rates[] = {"first_level", "latest_level", "level", "fitted", NULL};

static const struct column curve_columns[] = {
    {"label", .name = "curve"},
    {"device_class", "class", .in_title = TITLE_IF_SAME},
    {.key = "device"},
    {.key = "batch"},
    {"nights", .in_title = TITLE_IF_SAME},
    {"latest_date", "until", .in_title = TITLE_IF_SAME},
    {.key = "levels"},
    {"latest_level", .name = "latest"},
    {.key = "unit"},
    {"noise", .style = STYLE_PERCENT},
    {"change", .style = STYLE_RATIO},
    {.key = "verdict"},
    {.key = "note"},
    {0},
};

static const struct column change_columns[] = {
    {"label", .name = "curve"},
    {"device_class", "class", .in_title = TITLE_IF_SAME},
    {.key = "device"},
    {.key = "kind"},
    {"change", .style = STYLE_RATIO},
    {"since_date", .name = "since"},
    {"what_changed", .name = "what changed then"},
    {0},
};

/* The median of the levels that one character stands for; NAN if none of its nights has one. */
static double spark_level(const struct curve_history *curve, size_t cell, size_t width) {
    size_t count = curve->nights.count;
    VEC(double) levels = {0};
    for (size_t i = cell * count / width; i < (cell + 1) * count / width; i++)
        if (!isnan(curve->levels[i].level))
            vec_push(&levels, curve->levels[i].level);
    double level = levels.count ? stats_quantile(levels.at, levels.count, 0.5) : NAN;
    free(levels.at);
    return level;
}

/* Outliers do not stretch the scale, or one bad night would flatten all the others. */
static char *sparkline(const struct curve_history *curve) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t width = curve->nights.count < MAX_SPARK_WIDTH ? curve->nights.count : MAX_SPARK_WIDTH;
    size_t top = COUNT_OF(bars) - 1;
    double low = NAN, high = NAN;
    for (size_t i = 0; i < curve->nights.count; i++) {
        if (!curve->levels[i].outlier) {
            low = fmin(low, log(curve->levels[i].level));
            high = fmax(high, log(curve->levels[i].level));
        }
    }
    double span = fmax(high - low, log(MIN_SPARK_SPAN));
    struct text line = {0};
    for (size_t cell = 0; cell < width; cell++) {
        double height = 0.5 + (log(spark_level(curve, cell, width)) - (low + high) / 2) / span;
        size_t bar = (size_t)fmin(fmax(height * (double)(top + 1), 0), (double)top);
        text_add(&line, isnan(height) ? "x" : bars[bar]);
    }
    return text_take(&line);
}

static void add_text_rows(const struct curve_history *curve, cJSON *curves, cJSON *changes) {
    cJSON *row = history_row_summary(curve), *own = json_get(row, "changes");
    char *levels = sparkline(curve);
    json_row_text(row, "levels", levels);
    free(levels);
    generation_show_tokens(row, curve->identity, rates);
    cJSON_AddItemToArray(curves, row);
    while (own->child) {
        cJSON *change = cJSON_DetachItemViaPointer(own, own->child);
        json_row_identity(change, curve->identity);
        generation_show_tokens(change, curve->identity, rates);
        cJSON_AddItemToArray(changes, change);
    }
}

/* The findings come last, so that they do not scroll out of sight. */
enum rank {
    RANK_STEADY,
    RANK_FASTER,
    RANK_SLOWER,
    RANK_FAILING,
    RANK_COUNT
};

static enum rank rank_of(const struct trend *trend) {
    if (trend->failing >= TREND_LASTING)
        return RANK_FAILING;
    if (trend->verdict == TREND_STEADY)
        return RANK_STEADY;
    return trend->verdict == TREND_FASTER ? RANK_FASTER : RANK_SLOWER;
}

static void print_text(const struct history *history, FILE *out) {
    cJSON *curves = cJSON_CreateArray(), *changes = cJSON_CreateArray();
    size_t unjudged = 0, failing = 0, retired = 0;
    for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
        for (size_t i = 0; i < history->curves.count; i++) {
            const struct curve_history *curve = history->curves.at[i];
            if (rank_of(&curve->trend) != rank)
                continue;
            add_text_rows(curve, curves, changes);
            unjudged += !curve->trend.judged && !curve->missed && rank != RANK_FAILING;
            failing += rank == RANK_FAILING;
            retired += curve->missed > 0;
        }
    }
    char *title = text_format("%s per second, night by night", generation_name_units(curves));
    table_print_rows(title, curves, curve_columns, SIZE_MAX, out);
    free(title);
    table_print_rows("Lasting changes", changes, change_columns, SIZE_MAX, out);
    json_row_print_tally("Curves", curves, trend_verdict_names, out);
    if (failing)
        fprintf(out, "Failing for %d nights or more: %zu curve%s\n", TREND_LASTING, failing,
                text_plural(failing));
    if (retired)
        fprintf(out, "No longer measured: %zu curve%s\n", retired, text_plural(retired));
    if (unjudged)
        fprintf(out,
                "For %zu curve%s `steady` means nothing yet: a verdict takes %d nights with a "
                "level, and more if some\nstand apart. A run on a finished file adds no night, "
                "unless it has --fresh.\n",
                unjudged, text_plural(unjudged), TREND_MIN_NIGHTS);
    cJSON_Delete(changes);
    cJSON_Delete(curves);
}

static void print_csv(const struct history *history, FILE *out) {
    cJSON *rows = cJSON_CreateArray();
    for (size_t i = 0; i < history->curves.count; i++)
        cJSON_AddItemToArray(rows, history_row_summary(history->curves.at[i]));
    table_print_rows_csv(rows,
                         "model label backend device_class gpus device batch nights latest_date "
                         "first_level latest_level noise change verdict kind since since_date "
                         "since_file what_changed note failed_nights missed_nights prompt_tokens "
                         "new_tokens first_tokens_per_s latest_tokens_per_s",
                         out);
    cJSON_Delete(rows);
}

static void print_json(const struct history *history, FILE *out) {
    fputs("{\"curves\": [", out);
    for (size_t i = 0; i < history->curves.count; i++)
        format_print_json_item(history_row(history->curves.at[i]), i, out);
    fputs("\n]}\n", out);
}

void history_print(const struct history *history, enum format format, FILE *out) {
    if (format == FORMAT_JSON)
        print_json(history, out);
    else if (format == FORMAT_CSV)
        print_csv(history, out);
    else
        print_text(history, out);
}

/* The nights are nearly all of a page, so they keep only what it shows. */
static cJSON *page_row(const struct curve_history *curve) {
    static const char *const unused[] = {"run", "device", "differences"};
    cJSON *row = history_row(curve), *night;
    bool generates = json_get(row, "new_tokens") != NULL;
    generation_show_tokens(row, curve->identity, rates);
    cJSON_ArrayForEach (night, json_get(row, "runs")) {
        if (generates)
            generation_show_tokens(night, curve->identity, rates);
        for (size_t i = 0; i < COUNT_OF(unused); i++)
            cJSON_DeleteItemFromObjectCaseSensitive(night, unused[i]);
        page_without_nulls(night);
    }
    return row;
}

bool history_write_page(const struct history *history, const char *path, struct error *error) {
    struct text data = {0};
    text_add(&data, "{\"version\":\"" BATCHSWEEP_VERSION "\",\"curves\":[");
    for (size_t i = 0; i < history->curves.count; i++)
        page_add_item(&data, page_row(history->curves.at[i]));
    text_add(&data, "]}");
    bool ok = page_write("history", data.data, history_script, path, error);
    free(data.data);
    return ok;
}

bool history_is_page(const char *head) {
    return page_is_own("history", head);
}
