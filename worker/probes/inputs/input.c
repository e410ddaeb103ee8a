#include "worker/probes/inputs/input.h"

#include "worker/probes/inputs/generated_strings.h"
#include "worker/probes/inputs/onnx_types.h"
#include "worker/probes/kit/size.h"

enum {
    UNKNOWN_RANGE = 2 /* 0 and 1 are valid for nearly any use of an integer */
};

bool input_list_read(struct input_list *inputs, const struct onnx_file *file, struct reply *reply) {
    inputs->count = file->inputs.count;
    inputs->at = memory_new(inputs->count, sizeof *inputs->at);
    inputs->items = GENERATOR_ITEMS;
    for (size_t i = 0; i < inputs->count; i++) {
        const struct onnx_value *declared = &file->inputs.at[i];
        struct input *input = &inputs->at[i];
        *input = (struct input){.declared = declared, .rank = declared->axes.count};
        for (size_t axis = 0; axis < input->rank; axis++)
            input->dims[axis] = declared->axes.at[axis].size;
        map_put(&inputs->by_name, declared->name, input);
        if (declared->type == ONNX_STRING)
            input->element = ELEMENT_STRING;
        else if (!onnx_types_element(declared->type, &input->element))
            return reply_unsupported(
                reply, "input \"%s\" is not a tensor of floats, integers, booleans or strings",
                declared->name);
    }
    return true;
}

void input_list_free(struct input_list *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        free(inputs->at[i].sample.owned);
        strings_free(&inputs->at[i].strings);
    }
    free(inputs->at);
    map_free(&inputs->by_name);
}

char *input_list_names(const struct input_list *inputs) {
    struct text names = {0};
    for (size_t i = 0; i < inputs->count; i++)
        text_addf(&names, "%s\"%s\"", i ? ", " : "", inputs->at[i].declared->name);
    return text_take(&names);
}

static uint64_t integer_range(const struct input *input, uint64_t fallback) {
    uint64_t range =
        input->declared->index_range ? (uint64_t)input->declared->index_range : fallback;
    while (!element_holds(input->element, (double)(range - 1)))
        range = UINT64_C(1) << (63 - __builtin_clzll(range - 1));
    return range;
}

static void choose(struct input *input, enum input_values values, uint64_t amount) {
    input->values = values;
    input->amount = amount;
}

static void choose_strings(struct input *input) {
    choose(input, INPUT_STRINGS, 0);
    generated_strings_make(input->declared, &input->strings);
}

void input_choose_values(struct input *input, uint64_t sequence_length) {
    const char *name = input->declared->name;
    bool indexes = input->declared->index_range > 0;
    input->stream = generator_stream(name);
    if (input->sample.data)
        choose(input, INPUT_SAMPLES, 0);
    else if (input->element == ELEMENT_STRING)
        choose_strings(input);
    else if (strcasestr(name, "mask") && !(indexes && strcasestr(name, "_id")))
        choose(input, INPUT_CONSTANT, 1);
    else if (element_is_real(input->element))
        choose(input, INPUT_REALS, 0);
    else if (strcasestr(name, "position") && input->rank > 1)
        choose(input, INPUT_POSITIONS, integer_range(input, UINT32_MAX));
    else if (strcasestr(name, "len") && input->rank <= 1 && !indexes)
        choose(input, INPUT_CONSTANT, integer_range(input, sequence_length + 1) - 1);
    else /* 8-bit values that index no table are taken for pixels */
        choose(input, INPUT_INTEGERS,
               integer_range(input,
                             element_size(input->element) == 1 ? UINT8_MAX + 1 : UNKNOWN_RANGE));
}

struct input_tensor input_tensor(const struct input_list *inputs, size_t index, size_t batch) {
    const struct input *input = &inputs->at[index];
    bool batched = input->batch_axis != INPUT_NO_AXIS;
    struct input_tensor tensor = {.input = input,
                                  .batch = batched ? batch : 1,
                                  .items = batched ? inputs->items : 1,
                                  .inner = 1,
                                  .item_elements = 1};
    for (int axis = 0; axis < (int)input->rank; axis++) {
        tensor.dims[axis] = input->dims[axis] == INPUT_BATCH ? (int64_t)batch : input->dims[axis];
        if (axis != input->batch_axis)
            tensor.item_elements = size_times(tensor.item_elements, (size_t)tensor.dims[axis]);
        if (axis > input->batch_axis)
            tensor.inner = size_times(tensor.inner, (size_t)tensor.dims[axis]);
    }
    tensor.elements = size_times(tensor.item_elements, tensor.batch);
    tensor.bytes = size_times(tensor.elements, element_size(input->element));
    return tensor;
}

/* The range must be contiguous in the sample, so it stays within the axes after the batch axis. */
static void copy_sample(const struct input_tensor *tensor, size_t item, size_t first, size_t count,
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

static uint64_t integer_at(const struct input_tensor *tensor, size_t item, size_t index) {
    const struct input *input = tensor->input;
    if (input->values == INPUT_INTEGERS)
        return generator_integer(input->stream, item * tensor->item_elements + index,
                                 input->amount);
    if (input->values == INPUT_CONSTANT)
        return input->amount;
    size_t last = input->rank - (input->batch_axis == (int)input->rank - 1 ? 2 : 1);
    return index % (size_t)tensor->dims[last] % input->amount;
}

static void fill_item(const void *source, size_t item, size_t first, size_t count, void *out) {
    const struct input_tensor *tensor = source;
    const struct input *input = tensor->input;
    if (input->values == INPUT_SAMPLES)
        copy_sample(tensor, item, first, count, out);
    else if (input->values == INPUT_STRINGS)
        for (size_t i = 0; i < count; i++)
            ((const char **)out)[i] = generated_strings_at(&input->strings, item, first + i);
    else if (input->values == INPUT_REALS)
        generator_fill(input->stream, input->element, item * tensor->item_elements + first, count,
                       out);
    else
        for (size_t i = 0; i < count; i++)
            element_set(input->element, out, i, (double)integer_at(tensor, item, first + i));
}

void input_fill(const struct input_tensor *tensor, size_t first, size_t count, void *out) {
    struct batch_layout layout = {.batch = tensor->batch,
                                  .inner = tensor->inner,
                                  .element_size = element_size(tensor->input->element),
                                  .items = tensor->items,
                                  .fill = fill_item,
                                  .source = tensor};
    generator_arrange(&layout, first, count, out);
}
