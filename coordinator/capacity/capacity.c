#include "coordinator/capacity/capacity.h"

#include <math.h>

#include "common/util/sort.h"
#include "coordinator/capacity/batch_axis.h"

static const char *label_of(const struct decision *decision) {
    return decision->curves->attributes.row_label;
}

static bool is_shape(const struct mix *mix, size_t shape, const struct decision *decision) {
    return !capacity_plan_why_unserved(decision->curves) &&
           mix_name_matches(mix->names.at[shape], label_of(decision));
}

/* Checks that the mix's names and one model's rows pair off, and notes which names did. */
static bool check_mix(const struct mix *mix, const struct decision *first,
                      const struct decision *end, bool *found, struct error *error) {
    const char *labels[TRAFFIC_MAX_SHAPES] = {0}, *model = curve_row_name(first->curves->curve);
    for (const struct decision *decision = first; decision < end; decision++) {
        const char *name = NULL, *label = label_of(decision);
        for (size_t shape = 0; shape < mix->names.count; shape++) {
            if (!is_shape(mix, shape, decision))
                continue;
            if (name)
                return error_set(error, "--mix: \"%s\" and \"%s\" both name %s %s", name,
                                 mix->names.at[shape], model, label);
            name = mix->names.at[shape];
            if (labels[shape] && !text_equal(labels[shape], label))
                return error_set(error, "--mix: \"%s\" fits both \"%s\" and \"%s\" of %s; name one",
                                 name, labels[shape], label, model);
            labels[shape] = label;
            found[shape] = true;
        }
    }
    return true;
}

static bool in_mix(const struct mix *mix, const struct decision *decision) {
    for (size_t shape = 0; shape < mix->names.count; shape++)
        if (is_shape(mix, shape, decision))
            return true;
    return false;
}

static void add_to_row(struct capacity *capacity, size_t first_row, struct capacity_row row,
                       const struct decision *decision) {
    size_t i = first_row;
    while (i < capacity->rows.count &&
           (capacity->rows.at[i].workload != row.workload ||
            !text_equal(capacity->rows.at[i].subject->curve->device_class,
                        row.subject->curve->device_class)))
        i++;
    if (i == capacity->rows.count)
        vec_push(&capacity->rows, row);
    vec_push(&capacity->rows.at[i].decisions, decision);
}

/* Once for each workload and class. */
static void add_unserved(struct capacity *capacity, const struct decision *decision) {
    for (size_t i = 0; i < capacity->unserved.count; i++) {
        const struct rated_curve *other = capacity->unserved.at[i]->curves;
        if (other->row_order == decision->curves->row_order &&
            text_equal(other->curve->device_class, decision->curves->curve->device_class))
            return;
    }
    vec_push(&capacity->unserved, decision);
}

/* A model that the mix does not name is planned without it. */
static void add_model(struct capacity *capacity, const struct decision *first,
                      const struct decision *end) {
    const struct mix *mix = &capacity->question->mix;
    size_t first_row = capacity->rows.count;
    double slo_ms = capacity->question->goal.slo_ms;
    bool is_mixed = false;
    for (const struct decision *decision = first; decision < end; decision++)
        is_mixed = is_mixed || in_mix(mix, decision);
    for (const struct decision *decision = first; decision < end; decision++) {
        struct capacity_row row = {.subject = decision->curves,
                                   .workload = (is_mixed ? first : decision)->curves->row_order,
                                   .is_mixed = is_mixed,
                                   .slo_ms = isnan(slo_ms) ? decision->curves->budget.latency_ms
                                                           : slo_ms};
        if (capacity_plan_why_unserved(decision->curves))
            add_unserved(capacity, decision);
        else if (!is_mixed || in_mix(mix, decision))
            add_to_row(capacity, first_row, row, decision);
    }
}

static bool refuse_name(const char *name, const struct decisions *decisions, struct error *error) {
    enum {
        MAX_NAMED = 12
    };
    for (size_t i = 0; i < decisions->list.count; i++) {
        const struct rated_curve *rated = decisions->list.at[i].curves;
        if (rated_curve_generates(rated) &&
            (mix_name_matches(name, rated->attributes.row_label) ||
             mix_name_matches(name, rated->attributes.axes[VARIANT_GENERATE])))
            return error_set(error, "--mix: \"%s\" names a variant of %s, but %s", name,
                             curve_row_name(rated->curve), capacity_plan_why_unserved(rated));
    }
    struct strings labels = {0};
    for (size_t i = 0; i < decisions->list.count && labels.count < MAX_NAMED; i++) {
        const char *label = label_of(&decisions->list.at[i]);
        if (*label && !strings_has(&labels, label) &&
            !rated_curve_generates(decisions->list.at[i].curves))
            strings_add(&labels, label);
    }
    error_set(error, "--mix: \"%s\" names no variant that is served; there are%s", name,
              labels.count ? "" : " none with `dims`");
    for (size_t i = 0; i < labels.count; i++)
        error_append(error, "%s \"%s\"", i ? "," : "", labels.at[i]);
    strings_free(&labels);
    return false;
}

/* Gives each reason once. */
static bool refuse_unserved(const struct capacity *capacity, struct error *error) {
    struct strings reasons = {0};
    error_set(error, "nothing to plan");
    for (size_t i = 0; i < capacity->unserved.count; i++) {
        const struct rated_curve *rated = capacity->unserved.at[i]->curves;
        const char *reason = capacity_plan_why_unserved(rated);
        if (strings_has(&reasons, reason))
            continue;
        error_append(error, "%s %s is left out, since %s", reasons.count ? ";" : ":",
                     curve_row_name(rated->curve), reason);
        strings_add(&reasons, reason);
    }
    strings_free(&reasons);
    return false;
}

bool capacity_gather(const struct decisions *decisions, const struct capacity_question *question,
                     struct capacity *capacity, struct error *error) {
    *capacity = (struct capacity){.question = question};
    const struct decision *all = decisions->list.at;
    bool found[TRAFFIC_MAX_SHAPES] = {0};
    for (size_t first = 0, end = 0; first < decisions->list.count; first = end) {
        while (end < decisions->list.count &&
               all[end].curves->model_order == all[first].curves->model_order)
            end++;
        if (!check_mix(&question->mix, all + first, all + end, found, error))
            return false;
        add_model(capacity, all + first, all + end);
    }
    if (!capacity->rows.count && capacity->unserved.count)
        return refuse_unserved(capacity, error);
    if (!capacity->rows.count)
        return error_set(error, "nothing to plan: there is no curve, or the filters keep none");
    for (size_t shape = 0; shape < question->mix.names.count; shape++)
        if (!found[shape])
            return refuse_name(question->mix.names.at[shape], decisions, error);
    return true;
}

size_t capacity_keep_bounded(struct capacity *capacity, size_t most) {
    size_t kept = 0, dropped = 0;
    for (size_t i = 0; i < capacity->rows.count; i++) {
        struct capacity_row row = capacity->rows.at[i];
        bool is_bounded = row.slo_ms >= TUNING_MIN_SLO_MS && row.slo_ms <= TUNING_MAX_MS;
        if (is_bounded && kept < most) {
            capacity->rows.at[kept++] = row;
        } else {
            dropped += is_bounded;
            free(row.decisions.at);
        }
    }
    capacity->rows.count = kept;
    return dropped;
}

static bool same_devices(const struct curve *a, const struct curve *b) {
    return a->gpus == b->gpus && text_equal(a->device, b->device);
}

/* The curve that differs from `rated` only in its shape; NULL if there is none. */
static const struct rated_curve *twin_of(const struct capacity_row *row, const struct mix *mix,
                                         size_t shape, const struct rated_curve *rated) {
    for (size_t i = 0; i < row->decisions.count; i++) {
        const struct decision *decision = row->decisions.at[i];
        if (!same_devices(decision->curves->curve, rated->curve) || !is_shape(mix, shape, decision))
            continue;
        for (const struct rated_curve *twin = decision->curves;
             twin < decision->curves + decision->count; twin++) {
            bool same = text_equal(twin->curve->model, rated->curve->model) &&
                        text_equal(twin->curve->backend, rated->curve->backend);
            for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++)
                same =
                    same && (!variant_axes[axis].competes ||
                             text_equal(twin->attributes.axes[axis], rated->attributes.axes[axis]));
            if (same)
                return twin;
        }
    }
    return NULL;
}

/* With a mix, the rivals are those of the decision's curves that have a twin for each shape. */
static struct capacity_plan plan_of(const struct capacity_row *row, const struct decision *decision,
                                    const struct capacity_question *question) {
    size_t shapes = row->is_mixed ? question->mix.names.count : 1, count = 0;
    const struct rated_curve **curves = memory_new(decision->count * shapes, sizeof *curves);
    for (size_t i = 0; i < decision->count; i++) {
        bool whole = true;
        for (size_t shape = 0; whole && shape < shapes; shape++) {
            const struct rated_curve **slot = &curves[count * shapes + shape];
            *slot = row->is_mixed ? twin_of(row, &question->mix, shape, &decision->curves[i])
                                  : &decision->curves[i];
            whole = *slot != NULL;
        }
        count += whole;
    }
    struct tuning_goal goal = question->goal;
    goal.slo_ms = row->slo_ms;
    goal.wanted_rate = question->rate;
    struct capacity_plan plan = capacity_plan_best(curves, count, shapes, &goal);
    free(curves);
    return plan;
}

static bool repeats_devices(const struct capacity_row *row, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (same_devices(row->decisions.at[i]->curves->curve,
                         row->decisions.at[index]->curves->curve))
            return true;
    return false;
}

static void keep_one(struct capacity_plan *kept, struct capacity_plan other, bool takes_other) {
    capacity_plan_free(takes_other ? kept : &other);
    if (takes_other)
        *kept = other;
}

/* A load balancer gives each replica an equal share, so where each device has curves of its own,
 * the slowest decides. */
static struct capacity_plan plan_for_gpus(const struct capacity_row *row, int64_t gpus,
                                          const struct capacity_question *question) {
    struct capacity_plan slowest = {0};
    size_t devices = 0, planned = 0;
    for (size_t i = 0; i < row->decisions.count; i++) {
        if (row->decisions.at[i]->curves->curve->gpus != gpus || repeats_devices(row, i))
            continue;
        struct capacity_plan plan = plan_of(row, row->decisions.at[i], question);
        planned += plan.winner != NULL;
        keep_one(&slowest, plan, !devices++ || (plan.winner && !(plan.rate >= slowest.rate)));
    }
    if (slowest.winner && devices > 1)
        capacity_plan_add_caveat(
            &slowest, "slowest device",
            "%zu of %zu devices meet the bound, and the plan is that of the slowest", planned,
            devices);
    return slowest;
}

static double gpus_of(const struct capacity_plan *plan) {
    return fmax((double)plan->winner->curve->gpus, 1);
}

/* Fewer GPUs for the rate, or else more requests for each. */
static bool is_thriftier(const struct capacity_plan *a, const struct capacity_plan *b,
                         double rate) {
    if (!a->winner || !b->winner)
        return a->winner != NULL;
    double saved = ceil(rate / b->rate) * gpus_of(b) - ceil(rate / a->rate) * gpus_of(a);
    return islessgreater(saved, 0) ? saved > 0 : a->rate / gpus_of(a) > b->rate / gpus_of(b);
}

/* A name of the mix for which the row has no curve; else NULL. */
static const char *missing_shape(const struct capacity_row *row, const struct mix *mix) {
    for (size_t shape = 0; row->is_mixed && shape < mix->names.count; shape++) {
        bool found = false;
        for (size_t i = 0; !found && i < row->decisions.count; i++)
            found = is_shape(mix, shape, row->decisions.at[i]);
        if (!found)
            return mix->names.at[shape];
    }
    return NULL;
}

/* Those that a plan cannot know by itself, or that `export` settles from the model's file. */
static void add_caveats(struct capacity_row *row, const struct capacity_question *question) {
    struct capacity_plan *plan = &row->plan;
    const char *missing = missing_shape(row, &question->mix);
    if (missing && plan->caveats.count) { /* its only caveat is then `failed` */
        free(plan->caveats.at->detail);
        plan->caveats.at->detail = text_format("%s of the mix was never measured", missing);
    }
    const char *unbatched = plan->max_batch > 1 ? batch_axis_doubt(plan->winner->curve) : NULL;
    if (unbatched)
        capacity_plan_add_caveat(plan, "batch axis",
                                 "%s, and Triton batches only along the first axis of every input "
                                 "and output; --max-batch 1 gives the rate without batching",
                                 unbatched);
    if (question->calibration_doubt)
        capacity_plan_add_caveat(plan, "poor fit", "%s", question->calibration_doubt);
}

static void plan_row(struct capacity_row *row, const struct capacity_question *question) {
    VEC(int64_t) sizes = {0};
    for (size_t i = 0; i < row->decisions.count; i++)
        vec_push(&sizes, row->decisions.at[i]->curves->curve->gpus);
    sizes.count = sort_distinct(sizes.at, sizes.count);
    for (size_t i = 0; i < sizes.count; i++) {
        struct capacity_plan plan = plan_for_gpus(row, sizes.at[i], question);
        keep_one(&row->plan, plan, !i || is_thriftier(&plan, &row->plan, question->rate));
    }
    free(sizes.at);
    add_caveats(row, question);
    const struct rated_curve *winner = row->plan.winner;
    row->subject = winner ? winner : row->subject;
    row->replicas = ceil(question->rate / row->plan.rate);
    row->cost_per_hour =
        winner ? row->replicas * gpus_of(&row->plan) * winner->per_device_hour : NAN;
}

/* Whole replicas are paid for, so at a low rate a slower class may be cheaper. */
static bool is_cheaper(const struct capacity_row *a, const struct capacity_row *b) {
    return islessgreater(a->cost_per_hour, b->cost_per_hour)
               ? a->cost_per_hour < b->cost_per_hour
               : a->plan.cost_per_million < b->plan.cost_per_million;
}

void capacity_solve(struct capacity *capacity) {
    struct capacity_row *rows = capacity->rows.at;
    for (size_t i = 0; i < capacity->rows.count; i++)
        plan_row(&rows[i], capacity->question);
    for (size_t i = 0; i < capacity->rows.count; i++) {
        rows[i].is_cheapest = !isnan(rows[i].plan.cost_per_million);
        for (size_t j = 0; rows[i].is_cheapest && j < capacity->rows.count; j++)
            rows[i].is_cheapest =
                rows[j].workload != rows[i].workload || !is_cheaper(&rows[j], &rows[i]);
    }
}

enum status capacity_status(const struct capacity *capacity) {
    const struct capacity_row *rows = capacity->rows.at;
    for (size_t i = 0; i < capacity->rows.count; i++) {
        bool planned = rows[i].plan.winner != NULL;
        for (size_t j = 0; !planned && j < capacity->rows.count; j++)
            planned = rows[j].workload == rows[i].workload && rows[j].plan.winner;
        if (!planned)
            return STATUS_FINDING;
    }
    return STATUS_DONE;
}

void capacity_free(struct capacity *capacity) {
    for (size_t i = 0; i < capacity->rows.count; i++) {
        free(capacity->rows.at[i].decisions.at);
        capacity_plan_free(&capacity->rows.at[i].plan);
    }
    free(capacity->rows.at);
    free(capacity->unserved.at);
}
