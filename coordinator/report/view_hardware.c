#include "coordinator/report/view_hardware.h"

#include <math.h>

#include "coordinator/report/footnotes.h"
#include "coordinator/report/hardware_caveats.h"
#include "coordinator/report/hardware_json.h"
#include "coordinator/report/json_rows.h"

static const struct column mean_columns[] = {
    {"device_class", .name = "class"},
    {"geomean_ratio", "speed", .style = STYLE_RATIO},
    {"margin", .style = STYLE_PERCENT},
    {"lowest_ratio", "lowest", .style = STYLE_RATIO},
    {"highest_ratio", "highest", .style = STYLE_RATIO},
    {"geomean_cost_ratio", "cost/item", .style = STYLE_RATIO},
    {"geomean_energy_ratio", "energy/item", .style = STYLE_RATIO},
    {.key = "note"},
    {0},
};

static const struct column workload_columns[] = {
    {"ratio", "speed", .style = STYLE_RATIO},
    {"margin", .style = STYLE_PERCENT},
    {"own.throughput", .name = "items/s"},
    {"reference.throughput", .name = "ref items/s"},
    {"cost_ratio", "cost/item", .style = STYLE_RATIO},
    {"energy_ratio", "energy/item", .style = STYLE_RATIO},
    {.key = "note"},
    {"own.scaling_efficiency", "scaling", .style = STYLE_PERCENT},
    {"reference.scaling_efficiency", "ref scaling", .style = STYLE_PERCENT},
    {0},
};

static const struct column token_columns[] = {
    {"ratio", "speed", .style = STYLE_RATIO},
    {"margin", .style = STYLE_PERCENT},
    {"own.tokens_per_s", .name = "tokens/s"},
    {"reference.tokens_per_s", .name = "ref tokens/s"},
    {"cost_ratio", "cost/token", .style = STYLE_RATIO},
    {"energy_ratio", "energy/token", .style = STYLE_RATIO},
    {.key = "note"},
    {"own.tokens_per_s_per_user", .name = "per user"},
    {"reference.tokens_per_s_per_user", .name = "ref per user"},
    {"own.scaling_efficiency", "scaling", .style = STYLE_PERCENT},
    {"reference.scaling_efficiency", "ref scaling", .style = STYLE_PERCENT},
    {0},
};

/* Adds the key `note`: whether it is a tie, the caveats, and a last word if that is not NULL. */
static void add_note(cJSON *row, const char *last) {
    cJSON *words = cJSON_AddArrayToObject(row, "note");
    if (json_flag(row, "tie", false))
        cJSON_AddItemToArray(words, cJSON_CreateString("tie"));
    if (json_flag(row, "cost_tie", false))
        cJSON_AddItemToArray(words, cJSON_CreateString("cost tie"));
    for (const cJSON *word = json_get(row, "caveats")->child; word; word = word->next)
        cJSON_AddItemToArray(words, cJSON_CreateString(word->valuestring));
    if (last)
        cJSON_AddItemToArray(words, cJSON_CreateString(last));
}

static void print_means(const struct hardware *hardware, cJSON *verdicts, FILE *out) {
    const char *reference = hardware_class(hardware, hardware->reference);
    size_t common = (size_t)json_integer(verdicts->child, "common_models", 0);
    struct table table = {.name_columns = 1};
    table_add_columns(&table, mean_columns);
    for (cJSON *verdict = verdicts->child; common && verdict; verdict = verdict->next) {
        size_t metered = (size_t)json_integer(verdict, "energy_models", 0);
        char *energy = text_format("energy of %zu model%s", metered, text_plural(metered));
        add_note(verdict, metered && metered < common ? energy : NULL);
        table_add_row(&table, verdict);
        free(energy);
    }
    table_print_titled(
        &table, out, "Hardware against %s: geometric mean of the %zu model%s that every class ran",
        reference, common, text_plural(common));
    table_free(&table);
    if (!common) {
        fputc('\n', out);
        format_print_line(out,
                          "Hardware against %s: no mean, since no model has a finished result "
                          "on every class",
                          reference);
    }
    if (!hardware->decisions->reference)
        fputs("  reference: the class that finished the most rows, or the slowest of those; "
              "--reference CLASS sets another\n",
              out);
}

static void print_left_out(const struct hardware *hardware, FILE *out) {
    struct footnote_list list = {0};
    for (size_t i = 0; i < hardware->decisions->classes.count; i++) {
        for (size_t j = 0; j < hardware->workloads.count; j++) {
            const struct workload *workload = &hardware->workloads.at[j];
            if (workload->scores[i].status != SCORE_COMPLETE)
                footnote_list_add(&list,
                                  text_format("%s on %s",
                                              score_status_names[workload->scores[i].status],
                                              hardware_class(hardware, i)),
                                  workload->first, "");
        }
    }
    footnote_list_print(&list, "left out", out);
}

/* The decisions' own caveats are explained under the recommendations. */
static void print_caveats(const struct hardware *hardware, const cJSON *rows, FILE *out) {
    for (const struct hardware_caveat *caveat = hardware_caveats; caveat->word; caveat++) {
        struct footnote_list list = {0};
        const struct workload *workload = hardware->workloads.at;
        for (const cJSON *row = rows->child; row; row = row->next, workload++) {
            const char *detail = json_text(json_get(row, "caveat_details"), caveat->word, NULL);
            if (detail)
                footnote_list_add(&list, text_copy(detail), workload->first, "");
        }
        footnote_list_print(&list, caveat->word, out);
    }
}

static void print_workloads(const struct hardware *hardware, cJSON *verdict, bool generates,
                            FILE *out) {
    cJSON *rows = json_get(verdict, "models");
    struct table table = json_rows_table(hardware->decisions);
    table_add_columns(&table, generates ? token_columns : workload_columns);
    for (cJSON *row = rows->child; row; row = row->next) {
        if (isnan(json_number(row, "ratio", NAN)) ||
            cJSON_IsNumber(json_get(row, "new_tokens")) != generates)
            continue;
        add_note(row, json_get(row, "left_out")->child ? "left out" : NULL);
        table_add_row(&table, row);
    }
    table_print_titled(&table, out, "%s against %s%s", json_text(verdict, "device_class", ""),
                       json_text(verdict, "reference", ""), generates ? ", for generation" : "");
    table_free(&table);
}

static void print_differences(const cJSON *verdict, FILE *out) {
    const struct column columns[] = {{.key = "what"},
                                     {"own", .name = json_text(verdict, "device_class", "")},
                                     {"reference", .name = json_text(verdict, "reference", "")},
                                     {0}};
    table_print_rows("What else differed, and may be the cause", json_get(verdict, "differences"),
                     columns, SIZE_MAX, out);
}

void view_hardware(const struct decisions *decisions, FILE *out) {
    struct hardware hardware;
    hardware_make(decisions, &hardware);
    cJSON *verdicts = cJSON_CreateArray(), *verdict;
    for (size_t i = 0; (verdict = hardware_json(&hardware, i)); i++)
        cJSON_AddItemToArray(verdicts, verdict);
    if (verdicts->child) {
        print_means(&hardware, verdicts, out);
        print_left_out(&hardware, out);
    }
    cJSON_ArrayForEach (verdict, verdicts) {
        print_workloads(&hardware, verdict, false, out);
        print_workloads(&hardware, verdict, true, out);
        print_caveats(&hardware, json_get(verdict, "models"), out);
        print_differences(verdict, out);
    }
    cJSON_Delete(verdicts);
    hardware_free(&hardware);
}
