/* The evidence that an axis is the batch is, from the strongest: `batch_dim`; its name; its use by
 * the graph; a size that must equal another batch axis's; and that it comes first. */
#include "common/onnx/plan_batch.h"

#include <inttypes.h>

#include "common/onnx/plan_fit.h"

#define SOUND_NAMES "^audio$ ^wav$ waveform$ ^pcm$ ^speech$ input_values"

/* Exporters number the axes that nobody named: unk__12, s77, x:0. */
static bool is_anonymous(const struct plan_axis *axis) {
    return *axis->name && strchr("0123456789", axis->name[strlen(axis->name) - 1]);
}

static bool is_named(const struct plan_axis *axis, const char *words) {
    return !strchr(axis->name, ':') && onnx_plan_name_has(axis->name, words);
}

static bool is_named_batch(const struct plan_axis *axis) {
    return is_named(axis, "batch ^b$ ^bs$ ^bsz$");
}

static uint64_t tied_to(const struct onnx_plan *plan, uint64_t bit) {
    return bit ? bit | plan->uses.tied[__builtin_ctzll(bit)] : 0;
}

static bool is_used_within_items(const struct onnx_plan *plan, uint64_t bit) {
    return tied_to(plan, bit) & plan->uses.inner_axes;
}

/* Samples are a sound's if they come last, and a table's rows if they have features. */
static bool is_named_samples(const struct plan_axis *axis) {
    return is_named(axis, "samples") &&
           (onnx_plan_name_has(axis->input->name, SOUND_NAMES) ||
            (axis->index + 1 == axis->input->axes.count && axis->input->type != ONNX_STRING &&
             !is_named(axis, "^n_samples$")));
}

/* Whether it is an axis within an item, by its use or else by its name. */
static bool is_inner(const struct onnx_plan *plan, const struct plan_axis *axis) {
    if (is_used_within_items(plan, axis->bit))
        return true;
    return !(axis->index == 0 && axis->bit & plan->uses.batch_axes) && !is_anonymous(axis) &&
           !is_named(axis, "seqs sequences") &&
           (is_named_samples(axis) ||
            is_named(axis, "seq time frame token length ^len _len past height width channel node "
                           "edge ^s$ ^l$ ^t$ ^h$ ^w$"));
}

/* A graph network's pairs of nodes, such as `edge_index` of [2, edges]. */
static bool has_edge_list(const struct onnx_plan *plan) {
    bool names_graph = false;
    for (size_t i = 0; i < plan->axes.count; i++)
        names_graph |= is_named(plan->axes.at[i], "node edge");
    for (size_t i = 0; i < plan->file->inputs.count; i++) {
        const struct onnx_value *input = &plan->file->inputs.at[i];
        if (input->axes.count != 2 || (input->type != ONNX_INT64 && input->type != ONNX_INT32))
            continue;
        if (input->axes.at[0].size == 2
                ? names_graph || onnx_plan_name_has(input->name, "^edge _edge index indices adj")
                : input->axes.at[1].size == 2 && onnx_plan_name_has(input->name, "^edge _edge"))
            return true;
    }
    return false;
}

/* Whatever their axes are called, a plain list of sound or tokens is one item, and so are the
 * matrices of a graph. */
static void note_lone_items(struct onnx_plan *plan) {
    bool is_graph = has_edge_list(plan);
    for (size_t i = 0; i < plan->file->inputs.count; i++) {
        const struct plan_input *input = &plan->inputs[i];
        size_t rank = input->declared->axes.count;
        bool is_sequence = rank == 1 && input->declared->type != ONNX_STRING &&
                           onnx_plan_name_has(input->declared->name,
                                              SOUND_NAMES " input_ids$ token_ids$ ^tokens$");
        for (size_t j = 0; j < rank && (is_sequence || (is_graph && rank <= 2)); j++) {
            const struct plan_axis *axis = onnx_plan_axis(plan, input, j);
            if (axis && is_named_batch(axis))
                break;
            plan->uses.inner_axes |=
                (axis ? axis->bit : plan_fit_fixed_bit(plan, input, j)) & ~plan->uses.batch_axes;
        }
    }
}

/* The input's first dynamic axis that is known to be a batch. */
static int marked_axis(const struct onnx_plan *plan, const struct plan_input *input) {
    for (size_t i = 0; i < input->declared->axes.count; i++) {
        const struct plan_axis *axis = onnx_plan_axis(plan, input, i);
        if (axis && axis->is_batch)
            return (int)i;
    }
    return PLAN_NO_AXIS;
}

static void mark(struct onnx_plan *plan, struct plan_axis *axis) {
    axis->is_batch = true;
    for (size_t i = 0; i < plan->axes.count && i < DRY_RUN_AXES; i++)
        if (plan->axes.at[i]->bit & tied_to(plan, axis->bit) && !is_inner(plan, plan->axes.at[i]))
            plan->axes.at[i]->is_batch = true;
}

static bool has_mark(const struct onnx_plan *plan, const struct plan_axis *axis) {
    return marked_axis(plan, &plan->inputs[axis->input - plan->file->inputs.at]) != PLAN_NO_AXIS;
}

/* The first axis that does not lie within an item, if it is dynamic; else NULL. Beside an input
 * that has a batch, a recurrent state has its layers first. */
static struct plan_axis *leading_axis(const struct onnx_plan *plan, const struct plan_input *input,
                                      bool has_batch) {
    const struct onnx_value *declared = input->declared;
    bool is_state = has_batch && declared->axes.count == 3 &&
                    onnx_plan_name_has(declared->name, "state$ ^h$ ^c$ ^h0$ ^c0$");
    for (size_t i = 0; i < declared->axes.count; i++) {
        struct plan_axis *axis = onnx_plan_axis(plan, input, i);
        if (axis && !is_inner(plan, axis))
            return axis;
        if (!axis && !is_used_within_items(plan, plan_fit_fixed_bit(plan, input, i)) &&
            !(is_state && i == 0))
            break;
    }
    return NULL;
}

/* Returns whether there are any. */
static bool mark_named_axes(struct onnx_plan *plan) {
    bool named = false;
    for (size_t i = 0; i < plan->axes.count; i++) {
        struct plan_axis *axis = plan->axes.at[i];
        if (!is_named_batch(axis) || has_mark(plan, axis))
            continue;
        mark(plan, axis);
        named = true;
        if (axis->bit & plan->uses.inner_axes)
            onnx_plan_remark(plan,
                             "The batch is ambiguous: \"%s\" is swept for its name, but the graph "
                             "uses that axis as time, space or features. If another is the batch, "
                             "name it in `batch_dim`.",
                             axis->name);
    }
    return named;
}

/* Whether a first axis that is taken for the batch has a rival in its input, or may be a length. */
static bool is_doubtful(struct onnx_plan *plan, const struct plan_input *input,
                        const struct plan_axis *axis) {
    if (input->declared->axes.count == 1)
        return true;
    const struct plan_axis *next = onnx_plan_axis(plan, input, 1);
    if (!next || next->is_batch || is_inner(plan, next))
        return false;
    if (axis->bit & plan->uses.pinned_axes && !(next->bit & plan->uses.pinned_axes))
        onnx_plan_remark(plan,
                         "The batch is ambiguous: the graph fixes axis 0 of \"%s\" and leaves axis "
                         "1 free. If axis 0 is time, set `batch_dim` to 1.",
                         input->declared->name);
    return !is_named(axis, "^n$");
}

/* Marks the dynamic batch axes, and returns whether there are any. Lists the choices that could
 * have gone the other way. */
static bool mark_axes(struct onnx_plan *plan, struct strings *doubts) {
    bool named = mark_named_axes(plan), found = named, doubtful = false;
    struct strings guesses = {0};
    for (size_t i = 0; i < plan->axes.count; i++) {
        struct plan_axis *axis = plan->axes.at[i];
        if (axis->bit & plan->uses.batch_axes && !is_inner(plan, axis) && !has_mark(plan, axis)) {
            mark(plan, axis);
            found = true;
        }
    }
    /* An axis that comes after time is better evidence than one that merely comes first. */
    for (size_t i = 0; !found && i < plan->file->inputs.count; i++) {
        struct plan_axis *axis = leading_axis(plan, &plan->inputs[i], false);
        found = axis && axis->index > 0 && tied_to(plan, axis->bit) != axis->bit;
        if (found)
            mark(plan, axis);
    }
    for (size_t i = 0; i < plan->file->inputs.count; i++) {
        const struct plan_input *input = &plan->inputs[i];
        const char *name = input->declared->name;
        struct plan_axis *axis = leading_axis(plan, input, found);
        if (!axis || marked_axis(plan, input) != PLAN_NO_AXIS)
            continue;
        /* An author who names one axis "batch" and another "classes" means them to differ. */
        if (named && !is_anonymous(axis) && !is_named(axis, "^n$")) {
            strings_take(doubts, text_format("no batch axis for \"%s\"", name));
            continue;
        }
        mark(plan, axis);
        if (marked_axis(plan, input) == 0) {
            bool is_column = is_anonymous(axis) && input->declared->axes.count == 2 &&
                             input->declared->axes.at[1].size == 1; /* of one table */
            doubtful |= is_doubtful(plan, input, axis) || (found && !is_column);
            strings_take(&guesses,
                         is_anonymous(axis)
                             ? text_format("axis 0 of \"%s\" as the batch", name)
                             : text_format("axis 0 of \"%s\" as the batch (%s)", name, axis->name));
        }
        found = true;
    }
    for (size_t i = 0; doubtful && i < guesses.count; i++)
        strings_add(doubts, guesses.at[i]);
    strings_free(&guesses);
    return found;
}

/* One image without a batch: [3, height, width] or [height, width, 3]. */
static bool is_lone_image(const struct onnx_value *input) {
    enum {
        COLOURS = 3,
        MIN_SIDE = 16
    };
    const struct onnx_axis *axes = input->axes.at;
    if (input->axes.count != 3)
        return false;
    if (axes[0].size == COLOURS)
        return (axes[1].size < 0 && axes[2].size < 0) ||
               (axes[1].size >= MIN_SIDE && axes[1].size == axes[2].size);
    return axes[2].size == COLOURS && axes[0].size >= MIN_SIDE && axes[1].size >= MIN_SIDE;
}

/* For a model without a dynamic batch axis. */
static int fixed_axis(const struct onnx_plan *plan, const struct plan_input *input) {
    const struct onnx_value *declared = input->declared;
    for (size_t i = 0; i < declared->axes.count; i++)
        if (plan_fit_fixed_bit(plan, input, i) & plan->uses.batch_axes & ~plan->uses.inner_axes)
            return (int)i;
    bool leads = declared->axes.count && declared->axes.at[0].size >= 0 &&
                 !is_lone_image(declared) &&
                 !(plan_fit_fixed_bit(plan, input, 0) & plan->uses.inner_axes);
    return leads ? 0 : PLAN_NO_AXIS;
}

static void infer_axes(struct onnx_plan *plan, struct strings *assumed) {
    note_lone_items(plan);
    bool dynamic = mark_axes(plan, assumed);
    for (size_t i = 0; i < plan->file->inputs.count; i++) {
        struct plan_input *input = &plan->inputs[i];
        input->batch_axis = !input->declared->ranked ? 0
                            : dynamic                ? marked_axis(plan, input)
                                                     : fixed_axis(plan, input);
        if (dynamic && input->batch_axis > 0)
            strings_take(assumed, text_format("axis %d of \"%s\" as the batch", input->batch_axis,
                                              input->declared->name));
    }
}

static bool set_axis(struct plan_input *input, const cJSON *choice, struct error *error) {
    input->batch_axis = PLAN_NO_AXIS;
    if (cJSON_IsNull(choice))
        return true;
    if (choice && !json_is_integer(choice))
        return error_set(error, "batch_dim must be a whole number, or an object of them");
    double axis = choice ? choice->valuedouble : 0;
    double rank = input->declared->ranked ? (double)input->declared->axes.count : ONNX_MAX_RANK;
    if (axis < 0 && input->declared->ranked)
        axis += rank;
    if (axis >= 0 && axis < rank)
        input->batch_axis = (int)axis;
    return true;
}

/* An input that the object leaves out has its batch on an axis of the same name, else on one that
 * is named so, else on axis 0. */
static bool set_named_axes(struct onnx_plan *plan, const cJSON *batch_dim, struct error *error) {
    const cJSON *choice;
    cJSON_ArrayForEach (choice, batch_dim) {
        struct plan_input *input = onnx_plan_input(plan, "batch_dim", choice->string, error);
        if (!input || !set_axis(input, choice, error))
            return false;
        if (input->batch_axis == PLAN_NO_AXIS && !cJSON_IsNull(choice))
            return error_set(error, "batch_dim: input \"%s\" has %zu axes, so no axis %g",
                             choice->string, input->declared->axes.count, choice->valuedouble);
        if (input->batch_axis != PLAN_NO_AXIS && input->declared->ranked &&
            onnx_plan_axis(plan, input, (size_t)input->batch_axis))
            onnx_plan_axis(plan, input, (size_t)input->batch_axis)->is_batch = true;
    }
    for (size_t i = 0; i < plan->axes.count; i++)
        plan->axes.at[i]->is_batch |=
            is_named_batch(plan->axes.at[i]) && !has_mark(plan, plan->axes.at[i]);
    for (size_t i = 0; i < plan->file->inputs.count; i++) {
        struct plan_input *input = &plan->inputs[i];
        if (!json_get(batch_dim, input->declared->name) &&
            (input->batch_axis = marked_axis(plan, input)) == PLAN_NO_AXIS)
            set_axis(input, NULL, error);
    }
    return true;
}

/* The size that the file gives the input's batch axis; PLAN_BATCH if that is dynamic. */
static int64_t declared_batch(const struct plan_input *input) {
    return input->declared->ranked ? input->declared->axes.at[input->batch_axis].size : PLAN_BATCH;
}

/* The input that decides whether the batch size is fixed: one that batch_dim names and the file
 * fixes, else the first with a dynamic batch axis, else the one with the most axes. */
static const struct plan_input *main_input(const struct onnx_plan *plan, const cJSON *batch_dim) {
    const struct plan_input *chosen = NULL;
    for (size_t i = 0; i < plan->file->inputs.count; i++) {
        const struct plan_input *input = &plan->inputs[i];
        if (input->batch_axis == PLAN_NO_AXIS || declared_batch(input) == 0)
            continue;
        bool dynamic = declared_batch(input) == PLAN_BATCH;
        if (!dynamic && json_get(batch_dim, input->declared->name))
            return input;
        if (!chosen || (declared_batch(chosen) != PLAN_BATCH &&
                        (dynamic || (!batch_dim &&
                                     input->declared->axes.count > chosen->declared->axes.count))))
            chosen = input;
    }
    return chosen;
}

/* An input whose axis is fixed at another size than the main input's is a parameter, such as a bias
 * or a switch. */
static void exempt_parameters(struct onnx_plan *plan, int64_t batch, bool remark) {
    for (size_t i = 0; i < plan->file->inputs.count; i++) {
        struct plan_input *input = &plan->inputs[i];
        if (input->batch_axis == PLAN_NO_AXIS || declared_batch(input) == PLAN_BATCH ||
            declared_batch(input) == batch)
            continue;
        if (remark)
            onnx_plan_remark(
                plan,
                "Input \"%s\" does not grow with the batch, since its axis %d is fixed. "
                "If that is right, give it null in `batch_dim`.",
                input->declared->name, input->batch_axis);
        remark = false;
        input->batch_axis = PLAN_NO_AXIS;
    }
}

static void remark_fixed(struct onnx_plan *plan, const struct plan_input *chosen) {
    if (chosen)
        onnx_plan_remark(plan,
                         "The model has no dynamic batch axis: axis %d of input \"%s\" is fixed at "
                         "%" PRId64 ", so that is the only batch size.",
                         chosen->batch_axis, chosen->declared->name, plan->fixed_batch);
    else
        onnx_plan_remark(plan,
                         "The model has no dynamic batch axis, so its inputs count as one item.");
    onnx_plan_remark(plan, "To sweep, export it with one (dynamic_axes in torch.onnx.export)%s.",
                     plan->axes.count ? ", or name another axis in `batch_dim`" : "");
}

/* From here on, the marks say where the axes of each name ended up. */
static void record_roles(struct onnx_plan *plan) {
    for (size_t i = 0; i < plan->axes.count; i++)
        plan->axes.at[i]->is_batch = false;
    for (size_t i = 0; i < plan->file->inputs.count; i++)
        for (size_t j = 0; j < plan->inputs[i].declared->axes.count; j++) {
            struct plan_axis *axis = onnx_plan_axis(plan, &plan->inputs[i], j);
            if (axis)
                *((int)j == plan->inputs[i].batch_axis ? &axis->is_batch : &axis->is_other) = true;
        }
}

bool plan_batch_find(struct onnx_plan *plan, const cJSON *batch_dim, struct error *error) {
    plan_fit_find_uses(plan);
    if (!batch_dim) {
        struct strings assumed = {0};
        infer_axes(plan, &assumed);
        onnx_plan_remark_using(plan, &assumed, "batch_dim");
    } else if (cJSON_IsObject(batch_dim)) {
        if (!set_named_axes(plan, batch_dim, error))
            return false;
    } else {
        for (size_t i = 0; i < plan->file->inputs.count; i++)
            if (!set_axis(&plan->inputs[i], batch_dim, error))
                return false;
    }
    const struct plan_input *chosen = main_input(plan, batch_dim);
    if (!chosen && batch_dim && batch_dim->valuedouble != 0)
        return error_set(error, "batch_dim: no input has an axis %g", batch_dim->valuedouble);
    int64_t batch = chosen ? declared_batch(chosen) : 1;
    plan->batch_index = chosen ? chosen->batch_axis : PLAN_NO_AXIS;
    plan->fixed_batch = batch == PLAN_BATCH ? 0 : batch;
    exempt_parameters(plan, batch, batch_dim);
    if (plan->fixed_batch)
        remark_fixed(plan, chosen);
    record_roles(plan);
    return true;
}
