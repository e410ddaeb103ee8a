#include "worker/probes/inputs/sample_inputs.h"

#include <inttypes.h>

enum {
    LISTED_NAMES = 20 /* in a message */
};

static bool refuse_names(const struct strings *names, const struct input_list *inputs,
                         const char *problem, const char *name, struct reply *reply) {
    struct text found = {0};
    for (size_t i = 0; i < names->count && i < LISTED_NAMES; i++)
        text_addf(&found, *names->at[i] ? "%s\"%s\"" : "%sone array without a name%s",
                  i ? ", " : "", names->at[i]);
    char *expected = input_list_names(inputs);
    reply_record(
        reply, REPLY_FAILED,
        "%s \"%s\": expected %s, found %s%s; name the arrays after the inputs, or map them "
        "with \"inputs\": {\"file\": ..., \"names\": {\"ARRAY\": \"INPUT\"}}",
        problem, name, expected, found.length ? found.data : "no array",
        names->count > LISTED_NAMES ? " and more" : "");
    free(expected);
    free(found.data);
    return false;
}

static bool needs_array(const struct input *input) {
    return input->batch_axis != PLAN_NO_AXIS && !input->plan->is_constant;
}

static size_t count_batched(const struct input_list *inputs) {
    size_t count = 0;
    for (size_t i = 0; i < inputs->count; i++)
        count += needs_array(&inputs->at[i]);
    return count;
}

/* A file's only array serves the only batched input, unless it is named or mapped as an input. */
static char **lone_array(const struct strings *names, const struct input_list *inputs,
                         const cJSON *mapping) {
    bool unclaimed = names->count == 1 && !cJSON_GetArraySize(mapping) &&
                     !map_get(&inputs->by_name, names->at[0]);
    return unclaimed && count_batched(inputs) == 1 ? names->at : NULL;
}

/* Points each input's source at its array's entry in `names`. An input without a batch axis may
 * have no source, and is then generated. */
static bool match_names(const struct strings *names, const struct input_list *inputs,
                        const cJSON *mapping, struct map *arrays, char ***sources,
                        struct reply *reply) {
    for (size_t i = 0; i < names->count; i++)
        map_put(arrays, names->at[i], &names->at[i]);
    char **nameless = map_get(arrays, ""), **lone = lone_array(names, inputs, mapping);
    size_t batched = count_batched(inputs);
    for (size_t i = 0; i < inputs->count; i++)
        sources[i] = lone && needs_array(&inputs->at[i])
                         ? lone
                         : map_get(arrays, inputs->at[i].declared->name);
    const cJSON *pair;
    cJSON_ArrayForEach (pair, mapping) {
        const char *target = cJSON_IsString(pair) ? pair->valuestring : "";
        const struct input *input = map_get(&inputs->by_name, target);
        char **source =
            nameless ? nameless : map_get(arrays, pair->string + (*pair->string == '/'));
        if (!input)
            return refuse_names(names, inputs, "names: the model has no input", target, reply);
        if (!source)
            return refuse_names(names, inputs, "names: the file has no array", pair->string, reply);
        sources[input - inputs->at] = source;
    }
    for (size_t i = 0; i < inputs->count; i++)
        if (!sources[i] && !inputs->at[i].plan->is_constant &&
            (needs_array(&inputs->at[i]) || !batched))
            return refuse_names(names, inputs, "no array for input", inputs->at[i].declared->name,
                                reply);
    return true;
}

/* An array that lacks just the batch axis is one item, but a list for an input [batch, 1], such as
 * a table's column, has an item in each element. */
static void add_batch_axis(struct array *array, const struct input *input) {
    if (input->batch_axis == PLAN_NO_AXIS || array->rank + 1 != input->rank)
        return;
    bool is_column = array->rank == 1 && input->batch_axis == 0 && input->dims[1] == 1;
    size_t axis = is_column ? 1 : (size_t)input->batch_axis;
    int64_t *place = array->dims + axis;
    memmove(place + 1, place, (array->rank++ - axis) * sizeof *place);
    *place = 1;
}

/* An axis that has no size yet takes the array's. */
static bool shape_fits(struct onnx_plan *plan, struct input *input) {
    const struct array *array = &input->sample;
    if (!input->declared->ranked) {
        input->rank = array->rank;
        memcpy(input->dims, array->dims, array->rank * sizeof *array->dims);
        return input->batch_axis < (int)array->rank;
    }
    if (array->rank != input->rank)
        return false;
    for (size_t i = 0; i < input->rank; i++) {
        struct plan_axis *axis = map_get(&plan->axes_by_name, input->declared->axes.at[i].name);
        if ((int)i == input->batch_axis)
            continue;
        if (axis && axis->size == PLAN_BATCH)
            axis->size = array->dims[i];
        if (array->dims[i] != (axis ? axis->size : input->dims[i]))
            return false;
    }
    return true;
}

static bool kind_fits(const struct input *input) {
    enum element found = input->sample.element, expected = input->element;
    return element_is_real(found) == element_is_real(expected) &&
           (found == ELEMENT_BOOL) == (expected == ELEMENT_BOOL) &&
           (found == ELEMENT_STRING) == (expected == ELEMENT_STRING);
}

/* An integer that overflowed would silently become another token or pixel. A mapped file may be
 * huge, so it is scanned only if the input's type is narrower than the array's. */
static bool check_range(const struct input *input, struct reply *reply) {
    const struct array *array = &input->sample;
    enum element from = array->element, to = input->element;
    bool widens = element_size(from) < element_size(to) &&
                  (element_holds(to, -1) || !element_holds(from, -1));
    if (from == to || element_is_real(to) || widens)
        return true;
    size_t count = array_count(array);
    for (size_t i = 0; i < count; i++) {
        double value = element_get(from, array->data, i);
        if (!element_holds(to, value))
            return reply_failed(reply, "expected values that %s holds, found %.0f",
                                element_name(to), value);
    }
    return true;
}

/* Such as [items, sequence_length=128, 3]. The caller frees it. */
static char *expected_shape(const struct onnx_plan *plan, const struct input *input) {
    struct text shape = {0};
    text_add(&shape, "[");
    for (size_t i = 0; i < input->declared->axes.count; i++) {
        const struct onnx_axis *axis = &input->declared->axes.at[i];
        const struct plan_axis *named = map_get(&plan->axes_by_name, axis->name);
        text_add(&shape, i ? ", " : "");
        if ((int)i == input->batch_axis)
            text_add(&shape, "items");
        else if (axis->size >= 0)
            text_addf(&shape, "%" PRId64, axis->size);
        else if (named && named->size != PLAN_BATCH)
            text_addf(&shape, "%s=%" PRId64, axis->name, named->size);
        else
            text_add(&shape, axis->name);
    }
    text_add(&shape, "]");
    return text_take(&shape);
}

static bool check_array(struct onnx_plan *plan, struct input *input, struct reply *reply) {
    struct text found = {0};
    text_add(&found, "[");
    for (size_t i = 0; i < input->sample.rank; i++)
        text_addf(&found, "%s%" PRId64, i ? ", " : "", input->sample.dims[i]);
    char *expected = expected_shape(plan, input);
    add_batch_axis(&input->sample, input);
    bool ok = (kind_fits(input) && shape_fits(plan, input)) ||
              reply_failed(reply, "expected %s %s, found %s %s]", element_name(input->element),
                           expected, element_name(input->sample.element), found.data);
    free(expected);
    free(found.data);
    return ok && check_range(input, reply);
}

static bool count_items(struct input_list *inputs, const struct input *input, struct reply *reply) {
    if (input->batch_axis == PLAN_NO_AXIS)
        return true;
    size_t items = (size_t)input->sample.dims[input->batch_axis];
    if (!items)
        return reply_failed(reply, "expected one item or more, found none");
    if (inputs->items && items != inputs->items)
        return reply_failed(reply, "expected %zu items, as the inputs before it have, found %zu",
                            inputs->items, items);
    inputs->items = items;
    return true;
}

static bool read_arrays(struct samples *file, char ***sources, struct input_list *inputs,
                        struct onnx_plan *plan, struct reply *reply) {
    inputs->items = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        struct input *input = &inputs->at[i];
        if (!sources[i] || input->plan->is_constant)
            continue;
        input->plan->has_samples = true;
        size_t index = (size_t)(sources[i] - file->names.at);
        if (!samples_read(file, index, &input->sample, reply) || !check_array(plan, input, reply) ||
            !count_items(inputs, input, reply))
            return error_wrap(&reply->error, "the array for input \"%s\"", input->declared->name);
    }
    inputs->items += !inputs->items;
    return true;
}

bool sample_inputs_read(struct samples *file, const cJSON *entry, struct input_list *inputs,
                        struct onnx_plan *plan, struct reply *reply) {
    if (!entry || cJSON_IsNull(entry))
        return true;
    const char *path = json_text(entry, "file", cJSON_GetStringValue(entry));
    const cJSON *mapping = json_get(entry, "names");
    if (!path || (mapping && !cJSON_IsObject(mapping)))
        return reply_failed(reply, "inputs must be a path, or {\"file\": PATH, \"names\": {...}}");
    struct map arrays = {0};
    char ***sources = memory_new(inputs->count, sizeof *sources);
    bool ok = samples_open(file, path, reply) &&
              match_names(&file->names, inputs, mapping, &arrays, sources, reply) &&
              read_arrays(file, sources, inputs, plan, reply);
    free(sources);
    map_free(&arrays);
    return ok || error_wrap(&reply->error, "inputs: %s", path);
}
