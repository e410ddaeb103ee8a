/* Matches the arrays of the user's sample file to the model's inputs. */
#include <inttypes.h>

#include "worker/probes/inputs/model_inputs.h"

enum {
    LISTED_NAMES = 20 /* in a message */
};

static bool refuse_names(const struct feed *feed, const char *problem, const char *name,
                         struct reply *reply) {
    const struct strings *names = &feed->samples.names;
    struct text found = {0};
    for (size_t i = 0; i < names->count && i < LISTED_NAMES; i++)
        text_addf(&found, *names->at[i] ? "%s\"%s\"" : "%sone array without a name%s",
                  i ? ", " : "", names->at[i]);
    char *expected = feed_print_names(feed);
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

static size_t count_batched(const struct feed *feed) {
    size_t count = 0;
    for (size_t i = 0; i < feed->count; i++)
        count += feed->inputs[i].batch_axis != FEED_NO_AXIS;
    return count;
}

/* A file's only array fits a lone input, unless it is named or mapped as some input's. */
static char **lone_array(const struct feed *feed, const cJSON *mapping) {
    const struct strings *names = &feed->samples.names;
    bool unclaimed = names->count == 1 && !cJSON_GetArraySize(mapping) &&
                     !map_get(&feed->inputs_by_name, names->at[0]);
    return unclaimed && count_batched(feed) == 1 ? names->at : NULL;
}

/* Sets each input's source, which points at a name of the file's: its own unless it is mapped. An
 * input without a batch axis needs none, and is then generated. */
static bool match_names(const struct feed *feed, const cJSON *mapping, struct map *arrays,
                        char ***sources, struct reply *reply) {
    const struct strings *names = &feed->samples.names;
    for (size_t i = 0; i < names->count; i++)
        map_put(arrays, names->at[i], &names->at[i]);
    char **nameless = map_get(arrays, ""), **lone = lone_array(feed, mapping);
    size_t batched = count_batched(feed);
    for (size_t i = 0; i < feed->count; i++)
        sources[i] = lone && feed->inputs[i].batch_axis != FEED_NO_AXIS
                         ? lone
                         : map_get(arrays, feed->inputs[i].value->name);
    const cJSON *pair;
    cJSON_ArrayForEach (pair, mapping) {
        const char *target = cJSON_IsString(pair) ? pair->valuestring : "";
        const struct feed_input *input = map_get(&feed->inputs_by_name, target);
        char **source =
            nameless ? nameless : map_get(arrays, pair->string + (*pair->string == '/'));
        if (!input)
            return refuse_names(feed, "names: the model has no input", target, reply);
        if (!source)
            return refuse_names(feed, "names: the file has no array", pair->string, reply);
        sources[input - feed->inputs] = source;
    }
    for (size_t i = 0; i < feed->count; i++)
        if (!sources[i] && (feed->inputs[i].batch_axis != FEED_NO_AXIS || !batched))
            return refuse_names(feed, "no array for input", feed->inputs[i].value->name, reply);
    return true;
}

/* An array that lacks just the batch axis is one item. */
static void add_batch_axis(struct array *array, const struct feed_input *input) {
    if (input->batch_axis == FEED_NO_AXIS || array->rank + 1 != input->rank)
        return;
    int64_t *place = array->dims + input->batch_axis;
    memmove(place + 1, place, (array->rank++ - input->batch_axis) * sizeof *place);
    *place = 1;
}

/* An axis that has no size yet takes the array's. */
static bool shape_fits(struct feed *feed, struct feed_input *input) {
    const struct array *array = &input->sample;
    if (!input->value->ranked) {
        input->rank = array->rank;
        memcpy(input->dims, array->dims, array->rank * sizeof *array->dims);
        return input->batch_axis < (int)array->rank;
    }
    if (array->rank != input->rank)
        return false;
    for (size_t i = 0; i < input->rank; i++) {
        struct feed_axis *axis = map_get(&feed->axes_by_name, input->value->axes.at[i].name);
        if ((int)i == input->batch_axis)
            continue;
        if (axis && axis->size == FEED_BATCH)
            axis->size = array->dims[i];
        if (array->dims[i] != (axis ? axis->size : input->dims[i]))
            return false;
    }
    return true;
}

static bool kind_fits(const struct feed_input *input) {
    enum element found = input->sample.element, expected = input->element;
    return element_is_real(found) == element_is_real(expected) &&
           (found == ELEMENT_BOOL) == (expected == ELEMENT_BOOL);
}

/* An integer that wrapped round would be another token, or pixel. A mapped file may be huge, so it
 * is read only where the input's type is the narrower. */
static bool check_range(const struct feed_input *input, struct reply *reply) {
    const struct array *array = &input->sample;
    enum element from = array->element, to = input->element;
    bool widens = element_size(from) < element_size(to) &&
                  (element_holds(to, -1) || !element_holds(from, -1));
    if (from == to || element_is_real(to) || widens)
        return true;
    size_t count = array_bytes(array) / element_size(from);
    for (size_t i = 0; i < count; i++) {
        double value = element_get(from, array->data, i);
        if (!element_holds(to, value))
            return reply_failed(reply, "expected values that %s holds, found %.0f",
                                element_name(to), value);
    }
    return true;
}

static bool check_array(struct feed *feed, struct feed_input *input, struct reply *reply) {
    struct text found = {0};
    text_add(&found, "[");
    for (size_t i = 0; i < input->sample.rank; i++)
        text_addf(&found, "%s%" PRId64, i ? ", " : "", input->sample.dims[i]);
    char *expected = feed_print_shape(feed, input);
    add_batch_axis(&input->sample, input);
    bool ok = (kind_fits(input) && shape_fits(feed, input)) ||
              reply_failed(reply, "expected %s %s, found %s %s]", element_name(input->element),
                           expected, element_name(input->sample.element), found.data);
    free(expected);
    free(found.data);
    return ok && check_range(input, reply);
}

static bool count_items(struct feed *feed, const struct feed_input *input, struct reply *reply) {
    if (input->batch_axis == FEED_NO_AXIS)
        return true;
    size_t items = (size_t)input->sample.dims[input->batch_axis];
    if (!items)
        return reply_failed(reply, "expected one item or more, found none");
    if (feed->items && items != feed->items)
        return reply_failed(reply, "expected %zu items, as the inputs before it have, found %zu",
                            feed->items, items);
    feed->items = items;
    return true;
}

static bool read_arrays(struct feed *feed, char ***sources, struct reply *reply) {
    feed->items = 0;
    for (size_t i = 0; i < feed->count; i++) {
        struct feed_input *input = &feed->inputs[i];
        if (!sources[i])
            continue;
        size_t index = (size_t)(sources[i] - feed->samples.names.at);
        if (!samples_read(&feed->samples, index, &input->sample, reply) ||
            !check_array(feed, input, reply) || !count_items(feed, input, reply))
            return error_wrap(&reply->error, "the array for input \"%s\"", input->value->name);
    }
    return true;
}

bool feed_read_samples(struct feed *feed, const cJSON *inputs, struct reply *reply) {
    if (!inputs || cJSON_IsNull(inputs))
        return true;
    const char *path = json_text(inputs, "file", cJSON_GetStringValue(inputs));
    const cJSON *mapping = json_get(inputs, "names");
    if (!path || (mapping && !cJSON_IsObject(mapping)))
        return reply_failed(reply, "inputs must be a path, or {\"file\": PATH, \"names\": {...}}");
    struct map arrays = {0};
    char ***sources = memory_new(feed->count, sizeof *sources);
    bool ok = samples_open(&feed->samples, path, reply) &&
              match_names(feed, mapping, &arrays, sources, reply) &&
              read_arrays(feed, sources, reply);
    free(sources);
    map_free(&arrays);
    return ok || error_wrap(&reply->error, "inputs: %s", path);
}
