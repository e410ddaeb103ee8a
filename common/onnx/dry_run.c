#include "common/onnx/dry_run.h"

#include "common/onnx/onnx_operators.h"
#include "common/util/text.h"

enum {
    CHECK_BITS = 24 /* of a conflict's place */
};

void dry_run_start(struct dry_run *run, const struct onnx_graph *graph, bool to_the_end) {
    *run = (struct dry_run){.to_the_end = to_the_end, .conflict.place = UINT64_MAX};
    for (size_t i = 0; i < graph->tensors.count; i++)
        *graph->tensors.at[i] = (struct onnx_tensor){0};
}

void dry_run_block(struct dry_run *run, const struct onnx_block *block) {
    for (size_t i = 0; i < block->nodes.count && (run->to_the_end || !run->conflict.axes); i++) {
        const struct onnx_node *node = run->node = &block->nodes.at[i];
        struct onnx_tensor output = {0};
        run->steps += 1 + node->inputs.count + node->outputs.count + node->attributes.count;
        run->checks = 0;
        if (node->rule && node->rule->infer(run, dry_run_input(run, 0), &output))
            dry_run_set_output(run, 0, &output);
    }
}

bool dry_run_has_input(const struct dry_run *run, size_t index) {
    return index < run->node->inputs.count && run->node->inputs.at[index];
}

const struct onnx_tensor *dry_run_input(const struct dry_run *run, size_t index) {
    static const struct onnx_tensor unknown;
    return dry_run_has_input(run, index) ? run->node->inputs.at[index] : &unknown;
}

const struct onnx_attribute *dry_run_attribute(const struct dry_run *run, const char *name) {
    for (size_t i = 0; i < run->node->attributes.count; i++)
        if (text_equal(run->node->attributes.at[i].name, name))
            return &run->node->attributes.at[i];
    return NULL;
}

double dry_run_setting(const struct dry_run *run, const char *name, int index, double fallback) {
    const struct onnx_attribute *found = dry_run_attribute(run, name);
    return found && index < found->numbers.count ? found->numbers.at[index].value : fallback;
}

const struct onnx_tensor *dry_run_list(const struct dry_run *run, const char *name, size_t input) {
    const struct onnx_attribute *found = dry_run_attribute(run, name);
    return found                           ? &found->numbers
           : dry_run_has_input(run, input) ? dry_run_input(run, input)
                                           : NULL;
}

void dry_run_set_output(const struct dry_run *run, size_t index, const struct onnx_tensor *tensor) {
    if (index < run->node->outputs.count && run->node->outputs.at[index])
        *run->node->outputs.at[index] = *tensor;
}

/* A conflict that depends on no axis cannot be mended, so it does not count. */
static void check(struct dry_run *run, bool fails, struct onnx_number a, struct onnx_number b) {
    run->checks++;
    if (fails && (a.axes | b.axes) && !run->conflict.axes)
        run->conflict = (struct dry_run_conflict){(run->steps << CHECK_BITS) + run->checks,
                                                  a.axes | b.axes, a.value > b.value, false};
}

struct onnx_number dry_run_equal(struct dry_run *run, struct onnx_number a, struct onnx_number b) {
    check(run, islessgreater(a.value, b.value), a, b);
    if (islessgreater(a.value, b.value) && !(a.axes && b.axes))
        run->pinned_axes |= dry_run_sole_axis(a) | dry_run_sole_axis(b);
    if (dry_run_sole_axis(a) && dry_run_sole_axis(b) && a.value == b.value) {
        uint64_t group = a.axes | b.axes | run->tied[__builtin_ctzll(a.axes)] |
                         run->tied[__builtin_ctzll(b.axes)];
        for (uint64_t rest = group; rest; rest &= rest - 1)
            run->tied[__builtin_ctzll(rest)] = group;
    }
    return isnan(a.value) ? b : a;
}

void dry_run_at_most(struct dry_run *run, struct onnx_number a, struct onnx_number b) {
    check(run, a.value > b.value, a, b);
}

void dry_run_multiple(struct dry_run *run, struct onnx_number a, struct onnx_number b) {
    bool first = !run->conflict.axes;
    check(run, fmod(a.value, b.value) > 0, a, b);
    run->conflict.is_remainder |= first && run->conflict.axes;
}
