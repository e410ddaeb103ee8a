/* The inputs' values. Generated ones must be valid for the model, which tells little of what it
 * expects: the tables that an input indexes, and its name. */
#include "worker/probes/inputs/model_inputs.h"
#include "worker/probes/kit/size.h"

enum {
    UNKNOWN_RANGE = 2 /* 0 and 1 are valid for nearly any use of an integer */
};

static uint64_t integer_range(const struct feed_input *input, uint64_t fallback) {
    uint64_t range = input->value->index_range ? (uint64_t)input->value->index_range : fallback;
    while (!element_holds(input->element, (double)(range - 1)))
        range = UINT64_C(1) << (63 - __builtin_clzll(range - 1));
    return range;
}

/* The length of the model's sequences: the first dynamic axis that is not the batch. */
static uint64_t sequence_length(const struct feed *feed) {
    for (size_t i = 0; i < feed->axes.count; i++)
        if (feed->axes.at[i]->size > 0)
            return (uint64_t)feed->axes.at[i]->size;
    return 1;
}

static void choose(struct feed_input *input, enum feed_values values, uint64_t amount) {
    input->values = values;
    input->amount = amount;
}

static void choose_values(struct feed_input *input, uint64_t length) {
    const char *name = input->value->name;
    bool indexes = input->value->index_range > 0;
    if (input->sample.data)
        choose(input, FEED_SAMPLES, 0);
    else if (strcasestr(name, "mask") && !(indexes && strcasestr(name, "_id")))
        choose(input, FEED_CONSTANT, 1);
    else if (element_is_real(input->element))
        choose(input, FEED_REALS, 0);
    else if (strcasestr(name, "position") && input->rank > 1)
        choose(input, FEED_POSITIONS, integer_range(input, UINT32_MAX));
    else if (strcasestr(name, "len") && input->rank <= 1 && !indexes)
        choose(input, FEED_CONSTANT, integer_range(input, length + 1) - 1);
    else /* bytes that index nothing are pixels */
        choose(input, FEED_INTEGERS,
               integer_range(input,
                             element_size(input->element) == 1 ? UINT8_MAX + 1 : UNKNOWN_RANGE));
}

void feed_choose_values(struct feed *feed) {
    uint64_t length = sequence_length(feed);
    for (struct feed_input *input = feed->inputs; input < feed->inputs + feed->count; input++) {
        input->stream = generator_stream(input->value->name);
        choose_values(input, length);
    }
}

struct feed_tensor feed_tensor(const struct feed *feed, size_t index, size_t batch) {
    const struct feed_input *input = &feed->inputs[index];
    bool batched = input->batch_axis != FEED_NO_AXIS;
    struct feed_tensor tensor = {.input = input,
                                 .batch = batched ? batch : 1,
                                 .items = batched ? feed->items : 1,
                                 .inner = 1,
                                 .item_elements = 1};
    for (int axis = 0; axis < (int)input->rank; axis++) {
        tensor.dims[axis] = input->dims[axis] == FEED_BATCH ? (int64_t)batch : input->dims[axis];
        if (axis != input->batch_axis)
            tensor.item_elements = size_times(tensor.item_elements, (size_t)tensor.dims[axis]);
        if (axis > input->batch_axis)
            tensor.inner = size_times(tensor.inner, (size_t)tensor.dims[axis]);
    }
    tensor.elements = size_times(tensor.item_elements, tensor.batch);
    tensor.bytes = size_times(tensor.elements, element_size(input->element));
    return tensor;
}

/* The range lies within one run of the inner axes. */
static void copy_sample(const struct feed_tensor *tensor, size_t item, size_t first, size_t count,
                        void *out) {
    const struct array *sample = &tensor->input->sample;
    size_t inner = tensor->inner, size = element_size(sample->element);
    size_t start = (first / inner * tensor->items + item) * inner + first % inner;
    /* Integers in range have the same bits signed as unsigned, and a double would round them. */
    if (sample->element == tensor->input->element ||
        (!element_is_real(sample->element) && size == element_size(tensor->input->element)))
        memcpy(out, (const char *)sample->data + start * size, count * size);
    else
        for (size_t i = 0; i < count; i++)
            element_set(tensor->input->element, out, i,
                        element_get(sample->element, sample->data, start + i));
}

static uint64_t integer_at(const struct feed_tensor *tensor, size_t item, size_t index) {
    const struct feed_input *input = tensor->input;
    if (input->values == FEED_INTEGERS)
        return generator_integer(input->stream, item * tensor->item_elements + index,
                                 input->amount);
    if (input->values == FEED_CONSTANT)
        return input->amount;
    size_t last = input->rank - (input->batch_axis == (int)input->rank - 1 ? 2 : 1);
    return index % (size_t)tensor->dims[last] % input->amount;
}

static void fill_item(const void *source, size_t item, size_t first, size_t count, void *out) {
    const struct feed_tensor *tensor = source;
    const struct feed_input *input = tensor->input;
    if (input->values == FEED_SAMPLES)
        copy_sample(tensor, item, first, count, out);
    else if (input->values == FEED_REALS)
        generator_fill(input->stream, input->element, item * tensor->item_elements + first, count,
                       out);
    else
        for (size_t i = 0; i < count; i++)
            element_set(input->element, out, i, (double)integer_at(tensor, item, first + i));
}

void feed_fill(const struct feed_tensor *tensor, size_t first, size_t count, void *out) {
    struct arrangement arrangement = {.batch = tensor->batch,
                                      .inner = tensor->inner,
                                      .element_size = element_size(tensor->input->element),
                                      .items = tensor->items,
                                      .fill = fill_item,
                                      .source = tensor};
    generator_arrange(&arrangement, first, count, out);
}
