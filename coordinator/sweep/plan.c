#include "coordinator/sweep/plan.h"

#include <inttypes.h>

#include "common/records/variant.h"
#include "common/util/clock.h"
#include "common/util/log.h"

/* One model's curves of one spec_curve slot and GPU count, on one class or one device of it. */
struct slot {
    const struct spec_model *model;
    struct source *source;
    enum curve_kind kind;
    const struct spec_curve *first, *end;
    int64_t gpus;
    size_t device_class;
    int worker;
};

static const struct device_class *class_of(const struct plan *plan, size_t device_class) {
    return &plan->inputs.assignment->classes.at[device_class];
}

static bool fits_device(const struct plan *plan, const struct spec_model *model,
                        const char *backend, size_t device_class) {
    return model_kinds[model->kind].own_probe ||
           backend_runs_on(backend_find(backend), class_of(plan, device_class)->kind);
}

static const struct runtime_info *runtime_of(const struct plan *plan, const struct slot *slot,
                                             const char *backend) {
    return spec_has_own_runtime(slot->model, backend)
               ? NULL
               : assignment_runtime(plan->inputs.assignment, slot->device_class, backend);
}

const char *plan_runtime_versions(const struct plan *plan, const struct curve_plan *planned) {
    struct slot slot = {.model = planned->model, .device_class = planned->device_class};
    const struct runtime_info *runtime = runtime_of(plan, &slot, planned->curve->backend);
    return runtime ? runtime->versions : "null";
}

/* A resumed run finds stored curves by this hash, so its inputs and their format cannot change. */
static struct hash hash_setup(const struct plan *plan, const struct curve_plan *planned,
                              struct hash content, struct hash settings) {
    char *identity = curve_identity(planned->curve);
    struct hash setup = hash_format("%s %s %s %s %s", identity, content.hex, settings.hex,
                                    class_of(plan, planned->device_class)->driver,
                                    plan_runtime_versions(plan, planned));
    free(identity);
    return setup;
}

struct hash plan_released_setup(const struct plan *plan, const struct curve_plan *planned,
                                const struct spec_model *stored) {
    return hash_setup(plan, planned, planned->source->content.released,
                      fingerprint_released(planned->model, stored, planned->curve->variant));
}

/* What a probe compiles does not depend on the way of sampling, so the cache leaves that out. */
static void set_hashes(const struct plan *plan, struct curve_plan *planned) {
    struct curve *curve = planned->curve;
    struct hash content = planned->source->content.hash;
    struct hash cache =
        hash_setup(plan, planned, content, fingerprint_build(planned->model, curve->variant));
    planned->setup = hash_format("%s %s", cache.hex, fingerprint_sampling(planned->model).hex);
    record_set_text(&curve->content, content.hex);
    record_set_text(&curve->setup, planned->setup.hex);
    record_set_text(&curve->cache, cache.hex);
    curve_set_versions(curve, "");
}

static void set_group(const struct source *source, struct curve *curve) {
    const struct source *first = source->of_group;
    if (!first)
        return;
    record_set_text(&curve->group, source->model->group);
    record_set_text(&curve->group_source,
                    hash_format("%s %s", first->content.hash.hex, first->model->identity).hex);
    curve->member_order = source->model->member_order;
}

static struct curve *new_curve(const struct plan *plan, const struct slot *slot,
                               const struct spec_curve *asked) {
    const struct spec_model *model = slot->model;
    struct curve *curve = record_new(&curve_type);
    cJSON *entry = spec_probe_entry(model, asked->variant);
    char *settings = json_print(entry);
    record_set_text(&curve->id, hash_unique().hex);
    record_set_text(&curve->run, plan->inputs.run_id);
    record_set_text(&curve->model, model->name);
    record_set_text(&curve->variant, asked->variant);
    record_set_text(&curve->backend, asked->backend);
    record_set_text(&curve->device_class, class_of(plan, slot->device_class)->name);
    if (slot->worker != ANY_RANK)
        record_set_text(&curve->device,
                        assignment_device(plan->inputs.assignment, slot->worker)->device);
    record_set_text(&curve->settings, settings);
    record_set_text(&curve->dtype, json_text(entry, "dtype", ""));
    record_set_text(&curve->baseline, model->baseline);
    curve->kind = slot->kind;
    curve->gpus = slot->gpus;
    curve->backend_order = asked->backend_order;
    curve->options_order = asked->options_order;
    curve->source_only = asked->source_only;
    set_group(slot->source, curve);
    budget_store(model->budget, curve);
    curve->check_outputs = !model->tolerance.off && slot->kind == CURVE_SWEEP;
    curve->atol = model->tolerance.atol;
    curve->rtol = model->tolerance.rtol;
    curve->error_limit = model->tolerance.error;
    curve->planned = clock_wall();
    free(settings);
    cJSON_Delete(entry);
    return curve;
}

static struct curve_plan *add_planned(struct plan *plan, const struct slot *slot,
                                      const struct spec_curve *asked, size_t group) {
    struct curve_plan *planned = memory_new(1, sizeof *planned);
    *planned = (struct curve_plan){.curve = new_curve(plan, slot, asked),
                                   .model = slot->model,
                                   .source = slot->source,
                                   .device_class = slot->device_class,
                                   .worker = slot->worker,
                                   .group = group,
                                   .need = NEED_MEASURING,
                                   .on_gpu = class_of(plan, slot->device_class)->kind == DEVICE_GPU,
                                   .smoke = plan->inputs.smoke};
    set_hashes(plan, planned);
    vec_push(plan, planned);
    return planned;
}

/* Marks the curve as failed before it has run. Takes over the message. */
static void rule_out(struct curve_plan *planned, const char *stop_reason, char *message) {
    char *label = curve_label(planned->curve);
    planned->need = NEED_NOTHING;
    planned->curve->status = CURVE_FAILED;
    record_set_text(&planned->curve->stop_reason, stop_reason);
    record_set_textf(&planned->curve->message, "%s: %s", label, message);
    free(label);
    free(message);
}

/* If the backend is not installed on the slot's class, a message that says so; else NULL. */
static char *why_missing(const struct plan *plan, const struct slot *slot, const char *backend) {
    const struct runtime_info *runtime = runtime_of(plan, slot, backend);
    if (spec_has_own_runtime(slot->model, backend))
        return NULL;
    if (runtime && runtime->available)
        return class_of(plan, slot->device_class)->kind == DEVICE_GPU && *runtime->cpu_only
                   ? text_format("%s is not installed for GPUs (%s); %s", backend,
                                 runtime->cpu_only, runtime->install)
                   : NULL;
    return text_format("%s is not installed (%s); %s", backend,
                       runtime ? runtime->reason : "no reason given",
                       runtime ? runtime->install : backend_find(backend)->install);
}

static bool fits_any_class(const struct plan *plan, const struct spec_model *model,
                           const char *backend) {
    for (size_t i = 0; i < plan->inputs.assignment->classes.count; i++)
        if (spec_runs_on(model, class_of(plan, i)->name) && fits_device(plan, model, backend, i))
            return true;
    return false;
}

static const struct spec_curve *first_that_fits(const struct plan *plan,
                                                const struct spec_model *model,
                                                const struct spec_curve *first,
                                                const struct spec_curve *end, size_t device_class) {
    while (first < end && !fits_device(plan, model, first->backend, device_class))
        first++;
    return first < end ? first : NULL;
}

static bool has_work_for(const struct plan *plan, const struct spec_model *model,
                         size_t device_class) {
    return first_that_fits(plan, model, model->curves.at, model->curves.at + model->curves.count,
                           device_class);
}

/* A backend that cannot run is left out, or if it is `required`, gets a failed curve. */
static void plan_backend(struct plan *plan, const struct slot *slot, const struct spec_curve *asked,
                         size_t group, bool required) {
    const char *backend = asked->backend;
    const struct device_class *members = class_of(plan, slot->device_class);
    if (!fits_device(plan, slot->model, backend, slot->device_class)) {
        /* Another part may have the other kind of device. */
        bool may_fit_elsewhere =
            plan->inputs.shard.count && has_work_for(plan, slot->model, slot->device_class);
        if (required && !may_fit_elsewhere && !fits_any_class(plan, slot->model, backend))
            rule_out(add_planned(plan, slot, asked, group), "no_device",
                     text_copy(members->kind == DEVICE_CPU
                                   ? "it needs a GPU, and no worker of this job has one"
                                   : "it needs a CPU worker; set CUDA_VISIBLE_DEVICES to nothing "
                                     "for some ranks, or for a run of its own"));
        return;
    }
    char *missing = why_missing(plan, slot, backend);
    if (missing && !required) {
        if (slot->kind == CURVE_SWEEP && !strings_has(&plan->not_installed, backend))
            strings_add(&plan->not_installed, backend);
        free(missing);
        return;
    }
    struct curve_plan *planned = add_planned(plan, slot, asked, group);
    if (missing)
        rule_out(planned, "not_installed", missing);
    else if (slot->model->unavailable)
        rule_out(planned, "load_failed", text_copy(slot->model->unavailable));
    else if ((size_t)slot->gpus > members->ranks.count)
        rule_out(planned, "too_few_devices",
                 text_format("it needs %" PRId64 " devices of class %s, and this job has %zu",
                             slot->gpus, members->name, members->ranks.count));
}

/* A model that no backend can run gets one failed curve, so that the report still shows it.
 * Returns whether a curve is to be measured on a converted file. */
static bool plan_slot(struct plan *plan, const struct slot *slot) {
    size_t group = plan->groups++, before = plan->count;
    bool is_asked_for = slot->kind == CURVE_SWEEP && !slot->first->source_only;
    bool named = is_asked_for && slot->model->backends_named, converts = false;
    for (const struct spec_curve *asked = slot->first; asked < slot->end; asked++) {
        size_t next = plan->count;
        plan_backend(plan, slot, asked, group, named);
        converts |=
            asked->converted && next < plan->count && plan->at[next]->need == NEED_MEASURING;
    }
    const struct spec_curve *fitting =
        first_that_fits(plan, slot->model, slot->first, slot->end, slot->device_class);
    if (plan->count == before && !named && is_asked_for)
        plan_backend(plan, slot, fitting ? fitting : slot->first, group, true);
    return converts;
}

static void plan_variants(struct plan *plan, struct slot *slot) {
    const struct spec_model *model = slot->model;
    const struct spec_curve *last = model->curves.at + model->curves.count;
    bool converts = false;
    for (slot->first = slot->end = model->curves.at; slot->first < last; slot->first = slot->end) {
        while (slot->end < last && slot->end->slot == slot->first->slot)
            slot->end++;
        for (size_t i = 0; i < model->gpus.count && (converts || !slot->first->source_only); i++) {
            slot->gpus = model->gpus.at[i];
            converts |= plan_slot(plan, slot);
        }
    }
}

static struct source *add_source(struct plan *plan, const struct spec_model *model,
                                 struct error *error) {
    struct source *source = memory_new(1, sizeof *source);
    source->model = model;
    vec_push(&plan->sources, source);
    return content_read(&source->content, model, plan->inputs.spec->file_cache, error) ? source
                                                                                       : NULL;
}

char *plan_claim(const char *model, const char *device_class) {
    return text_format("%s\x1f%s", model, device_class);
}

static void leave_to_others(struct plan *plan, const struct spec_model *model,
                            size_t device_class) {
    const char *name = class_of(plan, device_class)->name;
    if (spec_runs_on(model, name) && has_work_for(plan, model, device_class))
        json_append(plan->other_parts, name, cJSON_CreateString(model->name));
}

static bool is_taken(const struct plan *plan, const struct spec_model *model, size_t device_class) {
    char *claim = plan_claim(model->name, class_of(plan, device_class)->name);
    bool taken = map_get(&plan->taken, claim);
    free(claim);
    return taken;
}

static void plan_model(struct plan *plan, struct source *source) {
    const struct spec_model *model = source->model;
    struct slot slot = {model, source, CURVE_SWEEP, .worker = ANY_RANK};
    bool runs = false;
    for (; slot.device_class < plan->inputs.assignment->classes.count; slot.device_class++) {
        const struct device_class *members = class_of(plan, slot.device_class);
        if (!spec_runs_on(model, members->name))
            continue;
        runs = true;
        if (is_taken(plan, model, slot.device_class)) {
            leave_to_others(plan, model, slot.device_class);
            continue;
        }
        for (size_t i = 0; i < (model->per_device ? members->ranks.count : 1); i++) {
            slot.worker = model->per_device ? members->ranks.at[i] : ANY_RANK;
            plan_variants(plan, &slot);
        }
    }
    if (!runs)
        log_warning("%s is left out: its device_classes match no class of this job", model->name);
}

void plan_models(struct plan *plan, struct error *error) {
    const struct spec_models *models = &plan->inputs.spec->models;
    size_t classes = plan->inputs.assignment->classes.count;
    if (plan->inputs.shard.count)
        plan->other_parts = cJSON_CreateObject();
    for (size_t each = 0; plan->other_parts && each < classes; each++)
        cJSON_AddArrayToObject(plan->other_parts, class_of(plan, each)->name);
    int64_t *owners = shard_deal(plan->inputs.shard.count, models);
    struct source **sources = memory_new(models->count, sizeof *sources);
    for (size_t i = 0; i < models->count && !error->status; i++)
        sources[i] =
            owners[i] == plan->inputs.shard.index ? add_source(plan, &models->at[i], error) : NULL;
    for (size_t i = 0; i < models->count && !error->status; i++) {
        for (size_t each = 0; !sources[i] && each < classes; each++)
            leave_to_others(plan, &models->at[i], each);
        if (!sources[i])
            continue;
        if (models->at[i].group)
            sources[i]->of_group = sources[models->at[i].group_source];
        sources[i]->watched = !plan->inputs.smoke;
        plan_model(plan, sources[i]);
    }
    for (size_t i = 0; plan->inputs.pilot && i < plan->count; i++)
        plan->at[i]->pilots = plan->count;
    free(sources);
    free(owners);
}

static void curve_plan_free(struct curve_plan *planned) {
    if (!planned->in_results)
        record_free(&curve_type, planned->curve);
    free(planned->loaded_versions);
    free(planned);
}

void plan_again(struct plan *plan, struct source *source) {
    size_t kept = 0;
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->at[i]->source == source)
            curve_plan_free(plan->at[i]);
        else
            plan->at[kept++] = plan->at[i];
    }
    plan->count = kept;
    plan_model(plan, source);
}

bool plan_canaries(struct plan *plan, int rank, struct error *error) {
    const struct spec *spec = plan->inputs.spec;
    const struct device *device = assignment_device(plan->inputs.assignment, rank);
    struct slot slot = {.kind = CURVE_CANARY,
                        .device_class = plan->inputs.assignment->ranks.at[rank].device_class,
                        .worker = rank};
    for (size_t i = 0; i < spec->canaries.count; i++) {
        slot.model = &spec->canaries.at[i];
        if (!(slot.source = add_source(plan, slot.model, error)))
            return false;
        if (spec_runs_on(slot.model, device->device_class) &&
            (spec->canary_named || device->kind == DEVICE_GPU))
            plan_variants(plan, &slot);
    }
    return true;
}

const char *plan_short_path(const struct plan *plan, const char *path) {
    const char *folder = plan->inputs.spec->folder;
    size_t length = strlen(folder);
    return text_starts_with(path, folder) && path[length] == '/' ? path + length + 1 : path;
}

void plan_free(struct plan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        curve_plan_free(plan->at[i]);
    for (size_t i = 0; i < plan->sources.count; i++) {
        free(plan->sources.at[i]->content.files.at);
        free(plan->sources.at[i]);
    }
    free(plan->sources.at);
    free(plan->at);
    strings_free(&plan->not_installed);
    map_free(&plan->taken);
    cJSON_Delete(plan->other_parts);
}

/* Above this, max_batch_size means "as far as it goes", and is not expected to run. */
enum {
    MAX_REALISTIC_BATCH = 1 << 16
};

bool curve_plan_is_linked(const struct curve_plan *planned) {
    struct variant variant = variant_parse(planned->curve->variant);
    char *parallel = variant_cell(&variant, VARIANT_PARALLEL);
    bool linked = text_equal(parallel, "tensor") || model_kinds[planned->model->kind].linked;
    free(parallel);
    variant_free(&variant);
    return linked;
}

int64_t curve_plan_min_batch(const struct curve_plan *planned) {
    return planned->curve->gpus == 1 || curve_plan_is_linked(planned) ? 1 : planned->curve->gpus;
}

/* The smallest size that has run or, if none has, the smallest of the search. */
static int64_t batch_to_verify(const struct curve *curve, const struct search_settings *search) {
    int64_t smallest = 0;
    for (size_t i = 0; i < curve->points.count; i++)
        if (point_ran(curve->points.at[i]) && (!smallest || curve->points.at[i]->batch < smallest))
            smallest = curve->points.at[i]->batch;
    for (size_t i = 0; !smallest && i < search->batch_size_count; i++)
        if (search->batch_sizes[i] >= search->min_batch)
            smallest = search->batch_sizes[i];
    return smallest ? smallest : search->min_batch;
}

bool curve_plan_is_auto(const struct curve_plan *planned) {
    return !planned->smoke && text_equal(planned->model->search.schema->name, "auto");
}

struct curve_settings curve_plan_settings(struct curve_plan *planned) {
    bool takes_turn = planned->need == NEED_TURN;
    const struct spec_model *model = planned->model;
    struct search_settings search = {.choice = model->search,
                                     .batch_sizes = model->batch_sizes.at,
                                     .batch_size_count = model->batch_sizes.count,
                                     .min_batch = curve_plan_min_batch(planned),
                                     .max_batch = model->max_batch_size,
                                     .budget = model->budget,
                                     .generates = model->generates,
                                     .revised = planned->curve->revised,
                                     .turn = takes_turn ? planned->turn.stage : 0,
                                     .on_gpu = planned->on_gpu,
                                     .follows_goals =
                                         text_equal(model->measure.schema->name, "auto")};
    planned->only_batch = planned->curve->fixed_batch;
    search.may_refuse_small = model_kinds[model->kind].takes_inputs && !model->generates;
    search.first_size_only = planned->smoke && !planned->pilots;
    if (planned->smoke || planned->need == NEED_VERIFYING)
        search.choice = (struct strategy_choice){.schema = strategy_find(search_schema_at, "all")};
    if (planned->pilots)
        search.choice = search_pilot(&model->search, planned->pilots);
    if (planned->need == NEED_VERIFYING && !planned->only_batch)
        planned->only_batch = batch_to_verify(planned->curve, &search);
    if (planned->only_batch) {
        search.batch_sizes = &planned->only_batch;
        search.batch_size_count = 1;
        search.max_batch = planned->only_batch;
    }
    return (struct curve_settings){.search = search,
                                   .device_class = planned->device_class,
                                   .worker = takes_turn ? planned->turn.rank : planned->worker,
                                   .gang = (size_t)planned->curve->gpus,
                                   .large_first = model->batch_sizes.count ||
                                                  model->max_batch_size <= MAX_REALISTIC_BATCH,
                                   .owner = planned};
}

bool curve_plan_is_unsupported(const struct curve_plan *planned, const struct point *point) {
    return point->flags & FLAG_UNSUPPORTED && point->flags & FLAG_AT_LOAD &&
           spec_may_leave_out(planned->model);
}

static const struct point *first_counted_point(const struct curve *curve, bool ran) {
    for (size_t i = 0; i < curve->points.count; i++)
        if (curve->points.at[i]->role != ROLE_SURPLUS && point_ran(curve->points.at[i]) == ran)
            return curve->points.at[i];
    return NULL;
}

static void explain_failure(const struct curve_plan *planned) {
    struct curve *curve = planned->curve;
    const struct point *failure = first_counted_point(curve, false);
    if (!failure) {
        record_set_textf(&curve->message,
                         "none of its batch sizes can be split over %" PRId64 " devices",
                         curve->gpus);
        return;
    }
    record_set_text(&curve->message, failure->message);
    if (failure->flags & FLAG_AT_LOAD && failure->status != POINT_OOM)
        record_set_text(&curve->stop_reason,
                        failure->flags & FLAG_UNSUPPORTED ? "unsupported" : "load_failed");
    if (curve->kind == CURVE_SWEEP && curve_plan_is_unsupported(planned, failure))
        curve->kind = CURVE_LEFT_OUT;
}

void curve_plan_end(struct curve_plan *planned, const char *stop_reason) {
    struct curve *curve = planned->curve;
    bool ran = first_counted_point(curve, true) != NULL;
    curve->status = ran ? CURVE_COMPLETE : CURVE_FAILED;
    record_set_text(&curve->stop_reason, ran && curve->fixed_batch ? "fixed_batch" : stop_reason);
    if (!ran)
        explain_failure(planned);
}
