#include "coordinator/capacity/batch_axis.h"

#include "common/outputs/rows.h"
#include "common/util/json.h"
#include "common/util/text.h"

static bool is_other_axis(const cJSON *axis) {
    return cJSON_IsNull(axis) || (cJSON_IsNumber(axis) && axis->valueint != 0);
}

static bool is_given_other_axis(const struct curve *curve) {
    cJSON *settings = cJSON_Parse(curve->settings);
    const cJSON *given = json_get(settings, "batch_dim"), *axis;
    bool found = is_other_axis(given);
    cJSON_ArrayForEach (axis, given)
        found = found || is_other_axis(axis);
    cJSON_Delete(settings);
    return found;
}

/* An axis that a probe inferred is stored only in its advice. */
static bool has_inferred_other_axis(const struct curve *curve) {
    return text_matches("*axis [1-9]* as the batch*", curve->message) ||
           text_matches("*with no batch axis in *", curve->message);
}

static bool has_output_without_items(const struct point *point) {
    struct series stored = series_read(&point->output_rows);
    struct rows rows = rows_read(&stored);
    bool found = false;
    for (size_t i = 0; i < rows.outputs.count; i++)
        found = found || rows.outputs.at[i].fit == FIT_WHOLE;
    free(rows.outputs.at);
    free(stored.at);
    return found;
}

const char *batch_axis_doubt(const struct curve *curve) {
    if (is_given_other_axis(curve) || has_inferred_other_axis(curve))
        return "the batch is not the first axis of an input";
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point->batch > 1 && point_usable(point))
            return has_output_without_items(point) ? "an output has no batch axis" : NULL;
    }
    return NULL;
}
