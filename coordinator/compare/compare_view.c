#include "coordinator/compare/compare_view.h"

#include "coordinator/analysis/generation.h"
#include "coordinator/analysis/setup.h"
#include "coordinator/output/json_row.h"
#include "coordinator/output/table.h"

/* Most regressions that people look for are smaller than this. */
#define LARGE_CHANGE 0.2

static const struct column change_columns[] = {
    {"label", .name = "curve"},
    {"device_class", "class", .in_title = TITLE_IF_SAME},
    {.key = "device"},
    {.key = "batch"},
    {"base_throughput", .name = "base"},
    {"new_throughput", .name = "new"},
    {.key = "unit"},
    {"speedup", .style = STYLE_RATIO},
    {"noise", .style = STYLE_PERCENT},
    {"detectable_change", .name = "detectable", .style = STYLE_PERCENT},
    {.key = "verdict"},
    {.key = "note"},
    {0},
};

/* A slower first token can hide in a throughput that is mostly later tokens. */
static const struct column token_columns[] = {
    {"label", .name = "curve"},
    {"device_class", "class", .in_title = TITLE_IF_SAME},
    {.key = "device"},
    {.key = "batch"},
    {"base_ttft_ms", .name = "base TTFT"},
    {"new_ttft_ms", .name = "new TTFT"},
    {"base_tpot_ms", .name = "base TPOT"},
    {"new_tpot_ms", .name = "new TPOT"},
    {0},
};

static const struct column difference_columns[] = {
    {"device_class", "class", .in_title = TITLE_IF_SAME},
    {.key = "what"},
    {.key = "base"},
    {.key = "new"},
    {0},
};

static void put_tokens(cJSON *row, const struct change *change) {
    struct lengths lengths = curve_lengths(compare_subject(change));
    double tokens = (double)lengths.new_tokens;
    if (!lengths.new_tokens)
        return;
    generation_put_lengths(row, lengths);
    json_row_number(row, "base_tokens_per_s", change->throughputs[SIDE_BASE] * tokens);
    json_row_number(row, "new_tokens_per_s", change->throughputs[SIDE_NEW] * tokens);
    json_row_number(row, "base_ttft_ms", change->ttft_ms[SIDE_BASE]);
    json_row_number(row, "new_ttft_ms", change->ttft_ms[SIDE_NEW]);
    json_row_number(row, "base_tpot_ms", change->tpot_ms[SIDE_BASE]);
    json_row_number(row, "new_tpot_ms", change->tpot_ms[SIDE_NEW]);
}

static void add_change(cJSON *rows, const struct change *change, enum format format) {
    cJSON *row = json_append_object(rows);
    json_row_identity(row, compare_subject(change));
    json_row_count(row, "batch", change->batch);
    json_row_number(row, "base_throughput", change->throughputs[SIDE_BASE]);
    json_row_number(row, "new_throughput", change->throughputs[SIDE_NEW]);
    json_row_number(row, "speedup", change->speedup);
    json_row_number(row, "noise", change->noise);
    json_row_number(row, "detectable_change", change->detectable_change);
    json_row_text(row, "verdict", compare_verdict_names[change->verdict]);
    json_row_text(row, "note", change->note.data);
    put_tokens(row, change);
    if (format == FORMAT_TABLE)
        generation_show_tokens(row, compare_subject(change),
                               (const char *[]){"base_throughput", "new_throughput", NULL});
}

/* Versions count only for curves that both sides have, because the others are already listed as
 * added or missing. */
static void add_side(struct setup *setup, const struct comparison *comparison,
                     enum compare_side side) {
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct curve *const *curves = comparison->changes.at[i].curves;
        if (curves[side])
            setup_add(setup, "", "device classes", curves[side]->device_class);
        if (curves[SIDE_BASE] && curves[SIDE_NEW])
            setup_add_curve(setup, curves[side]->device_class, &comparison->inputs[side].results,
                            curves[side]);
    }
}

static void add_differences(cJSON *rows, const struct comparison *comparison) {
    struct setup base = {0}, now = {0};
    struct setup_differences differences = {0};
    add_side(&base, comparison, SIDE_BASE);
    add_side(&now, comparison, SIDE_NEW);
    setup_compare(&base, &now, &differences);
    for (size_t i = 0; i < differences.count; i++) {
        const struct setup_difference *difference = &differences.at[i];
        cJSON *row = json_append_object(rows);
        json_row_text(row, "device_class", difference->scope);
        cJSON_AddStringToObject(row, "what", difference->what);
        json_row_text(row, "base", difference->values[SIDE_BASE]);
        json_row_text(row, "new", difference->values[SIDE_NEW]);
    }
    setup_differences_free(&differences);
    setup_free(&base);
    setup_free(&now);
}

static void print_changes(cJSON *changes, FILE *out) {
    struct table times = {0};
    table_add_columns(&times, token_columns);
    for (const cJSON *row = changes->child; row; row = row->next)
        if (cJSON_IsNumber(json_get(row, "base_ttft_ms")))
            table_add_row(&times, row);
    table_print_titled(&times, out, "Mean ms to the first token, and per later token");
    table_free(&times);
    char *title = text_format("%s per second at the baseline's recommended batch",
                              generation_name_units(changes));
    table_print_rows(title, changes, change_columns, SIZE_MAX, out);
    free(title);
}

/* What the verdicts cannot show. */
static void print_limits(const struct comparison *comparison, FILE *out) {
    size_t blunt = 0, unrepeated = 0;
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct change *change = &comparison->changes.at[i];
        blunt += change->verdict == COMPARE_SAME && change->detectable_change > LARGE_CHANGE;
        unrepeated += change->batch && !change->noises[SIDE_BASE].freedom &&
                      !change->noises[SIDE_NEW].freedom;
    }
    if (blunt)
        fprintf(out,
                "For %zu curve%s `same` means little: the noise is too large, and could hide a "
                "change of %.0f%% or more.\nSee `detectable`, and use a quieter host.\n",
                blunt, text_plural(blunt), 100 * LARGE_CHANGE);
    if (unrepeated)
        fprintf(out,
                "For %zu curve%s no size was measured twice, so a drift of the host may pass for a "
                "change.\nRaise --spread, or use `search: auto`, which measures again unless sizes "
                "are dear to build.\n",
                unrepeated, text_plural(unrepeated));
}

void compare_print(const struct comparison *comparison, enum format format, FILE *out) {
    cJSON *document = cJSON_CreateObject();
    cJSON *changes = cJSON_AddArrayToObject(document, "changes");
    cJSON *differences = cJSON_AddArrayToObject(document, "differences");
    /* The text table ends with the findings, so that they do not scroll out of sight. */
    for (int last = 0; last < 2; last++) {
        for (size_t i = 0; i < comparison->changes.count; i++) {
            const struct change *change = &comparison->changes.at[i];
            if ((format == FORMAT_TABLE && compare_is_finding(change->verdict)) == last)
                add_change(changes, change, format);
        }
    }
    add_differences(differences, comparison);
    if (format == FORMAT_JSON) {
        format_print_json(document, out);
    } else if (format == FORMAT_CSV) {
        table_print_rows_csv(
            changes,
            "model label backend device_class gpus device batch base_throughput "
            "new_throughput speedup noise verdict note detectable_change prompt_tokens new_tokens "
            "base_tokens_per_s new_tokens_per_s base_ttft_ms new_ttft_ms base_tpot_ms new_tpot_ms",
            out);
    } else {
        print_changes(changes, out);
        table_print_rows("What differs", differences, difference_columns, SIZE_MAX, out);
        json_row_print_tally("Curves", changes, compare_verdict_names, out);
        print_limits(comparison, out);
    }
    cJSON_Delete(document);
}
