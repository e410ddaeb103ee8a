/* A dry run gives the first conflict, and the axes that cause it. Those are moved, together or one
 * by one, to the nearest size that gets past it. This repeats until no conflict is left, or one
 * cannot be mended; the runtime then reports that one. */
#include "common/onnx/plan_fit.h"

#include "common/onnx/plan_sizes.h"
#include "common/onnx/plan_values.h"

enum {
    MAX_SIZE = 1 << 22,
    MAX_STEPS = 20000000, /* of all dry runs, which bounds the time that any file can take */
    NEARBY_SIZES = 1024,
    FIXED_AXES = 2, /* of each input that get a bit: a batch is among the first two */
};

struct fit {
    struct onnx_plan *plan;
    const struct plan_axis *past;
    uint64_t steps;
    struct dry_run_conflict conflict; /* the one to mend */
    uint64_t moved;                   /* the axes on trial */
};

uint64_t plan_fit_fixed_bit(const struct onnx_plan *plan, const struct plan_input *input,
                            size_t axis) {
    size_t index = plan->axes.count + (size_t)(input - plan->inputs) * FIXED_AXES + axis;
    bool has_bit =
        axis < FIXED_AXES && index < DRY_RUN_AXES && input->declared->axes.at[axis].size >= 0;
    return has_bit ? UINT64_C(1) << index : 0;
}

/* The size, with the bits of the axes that are free to change it. */
static struct onnx_number size_of(const struct plan_axis *axis) {
    if (!axis)
        return (struct onnx_number){0};
    if (!axis->terms[0])
        return (struct onnx_number){axis->size == PLAN_BATCH ? 1 : (double)axis->size,
                                    axis->assumed ? axis->bit : 0};
    struct onnx_number a = size_of(axis->terms[0]), b = size_of(axis->terms[1]);
    return (struct onnx_number){a.value + b.value + (double)axis->offset, a.axes | b.axes};
}

static struct onnx_tensor describe(const struct onnx_plan *plan, const struct plan_input *input,
                                   const struct plan_axis *past, bool for_uses) {
    struct onnx_tensor tensor = {.ranked = input->declared->ranked};
    if (input->declared->axes.count > ONNX_TENSOR_MAX)
        return (struct onnx_tensor){0};
    for (size_t i = 0; i < input->declared->axes.count; i++) {
        const struct plan_axis *axis = onnx_plan_axis(plan, input, i);
        struct onnx_number *size = &tensor.dims[tensor.rank++];
        if (!axis)
            *size = (struct onnx_number){(double)input->declared->axes.at[i].size,
                                         for_uses ? plan_fit_fixed_bit(plan, input, i) : 0};
        else if (for_uses)
            *size = (struct onnx_number){PLAN_FIT_ANY_SIZE, axis->bit};
        else
            *size = (int)i == input->batch_axis ? (struct onnx_number){1, 0} : size_of(axis);
    }
    if (!for_uses && tensor.rank && plan_values_are_positions(input)) {
        struct onnx_number first = size_of(past), count = tensor.dims[tensor.rank - 1];
        tensor.last_position =
            (struct onnx_number){first.value + count.value - 1, first.axes | count.axes};
    }
    tensor.at->value = plan_values_switch(input, size_of(past).value > 0);
    tensor.count =
        !isnan(tensor.at->value) && (!tensor.rank || (tensor.rank == 1 && tensor.dims->value == 1));
    return tensor;
}

static void run_plan(const struct onnx_plan *plan, const struct plan_axis *past, bool for_uses,
                     struct dry_run *run) {
    const struct onnx_graph *graph = &plan->file->graph;
    dry_run_start(run, graph, for_uses);
    for (size_t i = 0; i < plan->file->inputs.count; i++) {
        struct onnx_tensor *tensor = map_get(&graph->by_name, plan->inputs[i].declared->name);
        if (tensor)
            *tensor = describe(plan, &plan->inputs[i], past, for_uses);
    }
    dry_run_block(run, &graph->main);
}

void plan_fit_find_uses(struct onnx_plan *plan) {
    run_plan(plan, NULL, true, &plan->uses);
}

/* Gives the axes on trial this size, and returns the first conflict. */
static struct dry_run_conflict try_size(struct fit *fit, int64_t size) {
    const struct onnx_file *file = fit->plan->file;
    for (uint64_t rest = fit->moved; rest; rest &= rest - 1)
        fit->plan->axes.at[__builtin_ctzll(rest)]->size = size;
    if (fit->steps > MAX_STEPS)
        return (struct dry_run_conflict){0};
    struct dry_run run;
    run_plan(fit->plan, fit->past, false, &run);
    fit->steps += run.steps + file->graph.tensors.count / 4 + file->inputs.count * 8;
    return run.conflict;
}

static bool passes(struct fit *fit, int64_t size) {
    return try_size(fit, size).place > fit->conflict.place;
}

static bool fails_alike(struct fit *fit, int64_t size) {
    struct dry_run_conflict found = try_size(fit, size);
    return found.place == fit->conflict.place &&
           found.first_is_larger == fit->conflict.first_is_larger;
}

/* The farthest size in a direction (1 or -1) up to which the test holds, as it does at `size`. */
static int64_t last_size(struct fit *fit, bool (*test)(struct fit *, int64_t), int64_t size,
                         int direction) {
    bool growing = true;
    for (int64_t step = 1; step; step = growing ? step * 2 : step / 2) {
        int64_t next = size + direction * step;
        if (next >= 1 && next <= MAX_SIZE && test(fit, next))
            size = next;
        else
            growing = false;
    }
    return size;
}

/* Returns 0 if no size in that direction passes. Strides let a run of sizes pass, and a model is
 * made for the one that is a multiple of the run's length: 3000 frames, not 2999. */
static int64_t solve(struct fit *fit, int64_t size, int direction) {
    int64_t near = last_size(fit, fails_alike, size, direction) + direction;
    if (near < 1 || near > MAX_SIZE || !passes(fit, near))
        return 0;
    int64_t far = last_size(fit, passes, near, direction), length = llabs(far - near) + 1;
    int64_t round = far == MAX_SIZE ? INT64_C(1) << (64 - __builtin_clzll((uint64_t)near))
                                    : (far > near ? far : near) / length * length;
    return passes(fit, round) ? round : near;
}

/* For a size that must be a multiple of something, which bisection cannot find. */
static int64_t solve_nearby(struct fit *fit, int64_t size) {
    for (int64_t next = size + 1; next <= size + NEARBY_SIZES; next++)
        if (passes(fit, next))
            return next;
    return 0;
}

/* Moves axes of one size together, and then puts back each that the conflict does not need moved.
 * The direction 0 tries the nearby sizes. */
static bool move(struct fit *fit, uint64_t axes, int direction) {
    int64_t size = fit->plan->axes.at[__builtin_ctzll(axes)]->size;
    fit->moved = axes;
    int64_t found = direction ? solve(fit, size, direction) : solve_nearby(fit, size);
    struct dry_run_conflict next = try_size(fit, found ? found : size);
    for (uint64_t rest = found ? axes : 0; rest; rest &= rest - 1) {
        fit->moved = rest & -rest;
        if (try_size(fit, size).place < next.place)
            try_size(fit, found);
    }
    if (found)
        fit->conflict = try_size(fit, fit->plan->axes.at[__builtin_ctzll(fit->moved)]->size);
    return found;
}

/* The largest axes of the conflict, such as an image's two sides. */
static uint64_t largest_axes(const struct fit *fit) {
    uint64_t axes = 0;
    int64_t largest = -1;
    for (uint64_t rest = fit->conflict.axes; rest; rest &= rest - 1) {
        const struct plan_axis *axis = fit->plan->axes.at[__builtin_ctzll(rest)];
        if (axis->size >= largest) {
            axes = (axis->size == largest ? axes : 0) | axis->bit;
            largest = axis->size;
        }
    }
    return axes;
}

/* Growing is tried first, since shrinking to 1 passes by broadcasting, which is rarely meant. An
 * empty cache stays empty. */
static bool mend(struct fit *fit) {
    uint64_t largest = largest_axes(fit);
    for (int direction = fit->conflict.is_remainder ? 0 : 1; direction >= -1; direction -= 2) {
        if (largest & (largest - 1) && move(fit, largest, direction))
            return true;
        for (uint64_t rest = fit->conflict.axes; rest; rest &= rest - 1) {
            const struct plan_axis *axis = fit->plan->axes.at[__builtin_ctzll(rest)];
            if (axis->size && move(fit, axis->bit, direction))
                return true;
        }
    }
    return false;
}

void plan_fit_sizes(struct onnx_plan *plan) {
    struct fit fit = {plan, .past = plan_sizes_past(plan)};
    fit.conflict = try_size(&fit, 0);
    while (fit.conflict.axes && mend(&fit))
        continue;
    for (size_t i = 0; i < plan->axes.count; i++)
        if (plan->axes.at[i]->terms[0])
            plan->axes.at[i]->size = (int64_t)fmin(size_of(plan->axes.at[i]).value, 0x1p53);
}
