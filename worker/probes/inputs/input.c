#include "worker/probes/inputs/input.h"

#include <math.h>

#include "worker/probes/inputs/generated_strings.h"
#include "worker/probes/inputs/onnx_types.h"
#include "worker/probes/kit/size.h"

enum {
    FEW_ELEMENTS = 4, /* in an item, so that random ones would often be equal */
    DIGEST_ELEMENTS = 256
};

bool input_list_read(struct input_list *inputs, struct onnx_plan *plan, struct reply *reply) {
    const struct onnx_file *file = plan->file;
    struct error error = {0};
    if (!onnx_file_takes_tensors(file, &error))
        return reply_unsupported(reply, "%s", error.message);
    inputs->count = file->inputs.count;
    inputs->at = memory_new(inputs->count, sizeof *inputs->at);
    inputs->items = GENERATOR_ITEMS;
    for (size_t i = 0; i < inputs->count; i++) {
        const struct onnx_value *declared = &file->inputs.at[i];
        struct input *input = &inputs->at[i];
        *input = (struct input){.declared = declared,
                                .plan = &plan->inputs[i],
                                .batch_axis = plan->inputs[i].batch_axis,
                                .rank = declared->axes.count};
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

bool input_finish(struct input *input, const struct onnx_plan *plan, struct reply *reply) {
    const char *name = input->declared->name;
    if (!input->declared->ranked && !input->sample.data)
        return reply_failed(
            reply,
            "the model gives no shape for input \"%s\"; export it with one, or give "
            "samples in `inputs`",
            name);
    for (size_t i = 0; i < input->declared->axes.count; i++)
        input->dims[i] = onnx_plan_size(plan, input->plan, i);
    if (input->batch_axis != PLAN_NO_AXIS)
        input->dims[input->batch_axis] = PLAN_BATCH;
    for (size_t i = 0; i < input->plan->listed.count; i++)
        if (!element_holds(input->element, input->plan->listed.at[i]))
            return reply_failed(
                reply,
                "input \"%s\" is %s, which cannot hold %.15g; give it another value in `constants`",
                name, element_name(input->element), input->plan->listed.at[i]);
    input->stream = generator_stream(name);
    if (input->element == ELEMENT_STRING && !input->sample.data)
        generated_strings_make(input->declared, &input->strings);
    input->range = input->plan->range;
    while (input->range > 2 && !element_holds(input->element, (double)(input->range - 1)))
        input->range = UINT64_C(1) << (63 - __builtin_clzll(input->range - 1));
    return true;
}

struct input_tensor input_tensor(const struct input_list *inputs, size_t index, size_t batch) {
    const struct input *input = &inputs->at[index];
    bool batched = input->batch_axis != PLAN_NO_AXIS;
    struct input_tensor tensor = {.input = input,
                                  .batch = batched ? batch : 1,
                                  .items = batched ? inputs->items : 1,
                                  .inner = 1,
                                  .item_elements = 1};
    for (int axis = 0; axis < (int)input->rank; axis++) {
        tensor.dims[axis] = input->dims[axis] == PLAN_BATCH ? (int64_t)batch : input->dims[axis];
        if (axis != input->batch_axis)
            tensor.item_elements = size_times(tensor.item_elements, (size_t)tensor.dims[axis]);
        if (axis > input->batch_axis)
            tensor.inner = size_times(tensor.inner, (size_t)tensor.dims[axis]);
    }
    tensor.order = inputs->order;
    if (batched && inputs->check_items) {
        size_t timed = inputs->items - inputs->check_items;
        tensor.first_item = inputs->order ? timed : 0;
        tensor.items = inputs->order ? inputs->check_items : timed;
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
    int axis = tensor->input->batch_axis;
    size_t items = axis == PLAN_NO_AXIS ? 1 : (size_t)sample->dims[axis];
    size_t start = (first / inner * items + tensor->first_item + item) * inner + first % inner;
    /* Integers in range have the same bits signed as unsigned, and a double would round them. */
    if (sample->element == tensor->input->element ||
        (!element_is_real(sample->element) && size == element_size(tensor->input->element)))
        memcpy(out, (const char *)sample->data + start * size, count * size);
    else
        for (size_t i = 0; i < count; i++)
            element_set(tensor->input->element, out, i,
                        element_get(sample->element, sample->data, start + i));
}

/* Small items count up from the first, digit by digit, so that as many differ as can. */
static uint64_t random_integer(const struct input_tensor *tensor, size_t item, size_t index) {
    const struct input *input = tensor->input;
    if (tensor->item_elements > FEW_ELEMENTS)
        return generator_integer(input->stream, item * tensor->item_elements + index, input->range);
    for (size_t i = 0; i < index; i++)
        item /= input->range;
    return (generator_integer(input->stream, index, input->range) + item) % input->range;
}

static double value_at(const struct input_tensor *tensor, size_t item, size_t index) {
    const struct input *input = tensor->input;
    const struct plan_input *plan = input->plan;
    size_t columns = input->declared->columns.count;
    if (plan->values == PLAN_LISTED)
        return plan->listed.at[index % plan->listed.count];
    const struct onnx_column *column =
        columns ? &input->declared->columns.at[index % columns] : NULL;
    if (column && column->categories.count)
        return (double)column->categories.at[item % column->categories.count];
    if (plan->values == PLAN_REALS)
        return generator_real(input->stream, item * tensor->item_elements + index);
    if (plan->values == PLAN_INTEGERS)
        return fmax((double)random_integer(tensor, item, index), input->declared->is_divisor);
    size_t last = input->rank - (input->batch_axis == (int)input->rank - 1 ? 2 : 1);
    return (double)((plan->first + index % (size_t)tensor->dims[last]) % input->range);
}

static void fill_item(const void *source, size_t item, size_t first, size_t count, void *out) {
    const struct input_tensor *tensor = source;
    const struct input *input = tensor->input;
    if (input->sample.data)
        copy_sample(tensor, item, first, count, out);
    else if (input->element == ELEMENT_STRING)
        for (size_t i = 0; i < count; i++)
            ((const char **)out)[i] = generated_strings_at(&input->strings, item, first + i);
    else if (input->plan->values == PLAN_REALS && !input->declared->columns.count)
        generator_fill(input->stream, input->element, item * tensor->item_elements + first, count,
                       out);
    else
        for (size_t i = 0; i < count; i++)
            element_set(input->element, out, i, value_at(tensor, item, first + i));
}

void input_fill(const struct input_tensor *tensor, size_t first, size_t count, void *out) {
    struct batch_layout layout = {.batch = tensor->batch,
                                  .inner = tensor->inner,
                                  .element_size = element_size(tensor->input->element),
                                  .items = tensor->items,
                                  .order = tensor->order,
                                  .fill = fill_item,
                                  .source = tensor};
    generator_arrange(&layout, first, count, out);
}

double input_list_digest(const struct input_list *inputs) {
    double digest = 0, values[DIGEST_ELEMENTS];
    for (size_t i = 0; i < inputs->count; i++) {
        const struct input *input = &inputs->at[i];
        if (input->batch_axis == PLAN_NO_AXIS || input->element == ELEMENT_STRING)
            continue;
        struct input_tensor tensor = input_tensor(inputs, i, 1);
        size_t count = tensor.elements < DIGEST_ELEMENTS ? tensor.elements : DIGEST_ELEMENTS;
        double weighted = 0, squares = 0;
        input_fill(&tensor, 0, count, values);
        for (size_t j = 0; j < count; j++) {
            double value = element_get(input->element, values, j);
            weighted += value * sin((double)((j + 1) * (j + 1)));
            squares += value * value;
        }
        digest += squares > 0 ? weighted / sqrt(squares) : 0;
    }
    return digest;
}
