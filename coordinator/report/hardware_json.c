#include "coordinator/report/hardware_json.h"

#include <math.h>

#include "coordinator/analysis/caveats.h"
#include "coordinator/analysis/setup.h"
#include "coordinator/output/json_row.h"
#include "coordinator/report/hardware_caveats.h"
#include "coordinator/report/json_rows.h"

static void put_ratios(cJSON *row, struct ratios ratios, const char *const keys[FIGURE_COUNT]) {
    double speed = ratios.of[FIGURE_SPEED], widening = exp(ratios.margin);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        json_row_number(row, keys[figure], ratios.of[figure]);
    json_row_put(row, "interval", json_rows_interval(speed / widening, speed * widening));
    json_row_put(row, "tie", isnan(speed) ? NULL : cJSON_CreateBool(ratios.tied));
    json_row_number(row, "margin", widening - 1);
    double cost = ratios.of[FIGURE_COST];
    json_row_put(row, "cost_tie",
                 isnan(cost) ? NULL : cJSON_CreateBool(noise_ties(cost, ratios.margin)));
}

static cJSON *score_row(const struct score *score) {
    if (!score->decision)
        return NULL;
    const struct rated_curve *winner = score->decision->winner;
    cJSON *row = json_row_of_alternative(winner, winner->recommendation.recommended);
    json_row_text(row, "device", winner->curve->device);
    json_row_number(row, "cost_per_million", score->figures[FIGURE_COST]);
    json_row_number(row, "joules_per_item", score->figures[FIGURE_ENERGY]);
    json_row_number(row, "scaling_efficiency", winner->efficiency);
    return row;
}

/* Details of the same word are joined. */
static void add_caveat(cJSON *row, const char *word, const char *format, ...) PRINTF_LIKE(3);
static void add_caveat(cJSON *row, const char *word, const char *format, ...) {
    cJSON *details = json_get(row, "caveat_details");
    struct text detail = {0};
    if (json_get(details, word))
        text_addf(&detail, "%s; ", json_text(details, word, ""));
    else
        json_append(row, "caveats", cJSON_CreateString(word));
    TEXT_ADD_ARGUMENTS(&detail, format);
    json_set(details, word, cJSON_CreateString(detail.data));
    free(detail.data);
}

/* Why the class has no figure, or else the caveats of its decision. */
static void add_caveats_of(cJSON *row, const struct score *score, const char *device_class) {
    if (!score->decision)
        add_caveat(row, score_status_names[score->status], "on %s", device_class);
    for (const struct caveat *caveat = caveat_list; score->decision && caveat->word; caveat++)
        if (caveat->applies(score->decision))
            add_caveat(row, caveat->word, "on %s, %s", device_class, caveat->meaning);
}

static void put_caveats(cJSON *row, const struct hardware *hardware, const struct score *scores,
                        size_t device_class) {
    const struct score *own = &scores[device_class], *reference = &scores[hardware->reference];
    cJSON_AddArrayToObject(row, "caveats");
    cJSON_AddObjectToObject(row, "caveat_details");
    for (size_t i = 0; own->decision && reference->decision && hardware_caveats[i].word; i++) {
        struct text text = {0};
        hardware_caveats[i].explain(own, reference, &text);
        if (text.length)
            add_caveat(row, hardware_caveats[i].word, "%s", text.data);
        free(text.data);
    }
    add_caveats_of(row, own, hardware_class(hardware, device_class));
    add_caveats_of(row, reference, hardware_class(hardware, hardware->reference));
}

static cJSON *workload_row(const struct hardware *hardware, const struct workload *workload,
                           size_t device_class) {
    static const char *const keys[] = {"ratio", "cost_ratio", "energy_ratio"};
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "model", curve_row_name(workload->first->curve));
    json_rows_put_axes(row, workload->first, false);
    json_row_number(row, "gpus", (double)workload->first->curve->gpus);
    put_ratios(row, hardware_ratios(hardware, workload, device_class), keys);
    json_row_put(row, "own", score_row(&workload->scores[device_class]));
    json_row_put(row, "reference", score_row(&workload->scores[hardware->reference]));
    cJSON *left_out = cJSON_AddArrayToObject(row, "left_out");
    for (size_t i = 0; i < hardware->decisions->classes.count; i++) {
        if (workload->scores[i].status == SCORE_COMPLETE)
            continue;
        cJSON *cause = json_append_object(left_out);
        cJSON_AddStringToObject(cause, "device_class", hardware_class(hardware, i));
        json_row_text(cause, "reason", score_status_names[workload->scores[i].status]);
    }
    put_caveats(row, hardware, workload->scores, device_class);
    return row;
}

/* The range and the caveats of the rows in the mean. */
static void put_summary(cJSON *verdict, const cJSON *rows) {
    double lowest = NAN, highest = NAN;
    struct strings words = {0};
    for (const cJSON *row = rows->child; row; row = row->next) {
        if (json_get(row, "left_out")->child)
            continue;
        lowest = fmin(lowest, json_number(row, "ratio", NAN));
        highest = fmax(highest, json_number(row, "ratio", NAN));
        for (const cJSON *word = json_get(row, "caveats")->child; word; word = word->next)
            if (!strings_has(&words, word->valuestring))
                strings_add(&words, word->valuestring);
    }
    json_row_number(verdict, "lowest_ratio", lowest);
    json_row_number(verdict, "highest_ratio", highest);
    json_row_put(verdict, "caveats", json_from_strings(&words));
    strings_free(&words);
}

/* Only what is behind a ratio counts. */
static cJSON *differences_of(const struct hardware *hardware, size_t device_class) {
    const struct results *results = hardware->decisions->results;
    struct setup setups[2] = {0};
    for (size_t i = 0; results && i < hardware->workloads.count; i++) {
        const struct score *scores = hardware->workloads.at[i].scores;
        const struct decision *sides[] = {scores[device_class].decision,
                                          scores[hardware->reference].decision};
        for (size_t side = 0; sides[0] && sides[1] && side < COUNT_OF(sides); side++)
            for (size_t j = 0; j < sides[side]->count; j++)
                setup_add_curve(&setups[side], "", results, sides[side]->curves[j].curve);
    }
    struct setup_differences differences = {0};
    setup_compare(&setups[0], &setups[1], &differences);
    cJSON *rows = cJSON_CreateArray();
    for (size_t i = 0; i < differences.count; i++) {
        if (text_equal(differences.at[i].what, SETUP_DEVICES))
            continue;
        cJSON *row = json_append_object(rows);
        json_row_text(row, "what", differences.at[i].what);
        json_row_text(row, "own", differences.at[i].values[0]);
        json_row_text(row, "reference", differences.at[i].values[1]);
    }
    setup_differences_free(&differences);
    setup_free(&setups[0]);
    setup_free(&setups[1]);
    return rows;
}

cJSON *hardware_json(const struct hardware *hardware, size_t index) {
    static const char *const keys[] = {"geomean_ratio", "geomean_cost_ratio",
                                       "geomean_energy_ratio"};
    size_t device_class = index + (index >= hardware->reference), models[FIGURE_COUNT];
    if (device_class >= hardware->decisions->classes.count)
        return NULL;
    cJSON *verdict = cJSON_CreateObject(), *rows = cJSON_CreateArray();
    for (size_t i = 0; i < hardware->workloads.count; i++)
        cJSON_AddItemToArray(rows,
                             workload_row(hardware, &hardware->workloads.at[i], device_class));
    cJSON_AddStringToObject(verdict, "device_class", hardware_class(hardware, device_class));
    cJSON_AddStringToObject(verdict, "reference", hardware_class(hardware, hardware->reference));
    put_ratios(verdict, hardware_means(hardware, device_class, models), keys);
    json_row_number(verdict, "common_models", (double)models[FIGURE_SPEED]);
    json_row_number(verdict, "energy_models", (double)models[FIGURE_ENERGY]);
    put_summary(verdict, rows);
    json_row_put(verdict, "differences", differences_of(hardware, device_class));
    json_row_put(verdict, "models", rows);
    return verdict;
}
