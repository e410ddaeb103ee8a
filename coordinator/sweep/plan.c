#include <inttypes.h>

#include "common/util/clock.h"
#include "coordinator/sweep/state.h"

/* One model, variant and GPU count on one class, or on one device of it. */
struct slot {
    const struct spec_model *model;
    struct hash content;
    enum curve_kind kind;
    const char *variant;
    int64_t gpus;
    size_t device_class;
    int worker;
};

static const struct device_class *class_of(const struct sweep *sweep, size_t device_class) {
    return &sweep->assignment.classes.at[device_class];
}

static bool fits_device(const struct sweep *sweep, const struct spec_model *model,
                        const char *backend, size_t device_class) {
    return model->kind == MODEL_COMMAND ||
           backend_find(backend)->devices >> class_of(sweep, device_class)->kind & 1;
}

/* What is installed on the host says nothing of a container, or of another interpreter. */
static bool has_own_runtime(const struct spec_model *model, const char *backend) {
    return model->kind == MODEL_COMMAND || model->launcher.count ||
           (model->python && text_ends_with(backend_find(backend)->probe, ".py"));
}

static const cJSON *runtime_of(const struct sweep *sweep, const struct slot *slot,
                               const char *backend) {
    return has_own_runtime(slot->model, backend)
               ? NULL
               : assignment_backend(&sweep->assignment, slot->device_class, backend);
}

static void fingerprint(const struct sweep *sweep, const struct slot *slot, struct curve *curve) {
    char *identity = curve_identity(curve);
    char *runtime =
        json_print_sorted(json_get(runtime_of(sweep, slot, curve->backend), "versions"));
    struct hash setup =
        hash_format("%s %s %s %s %s", identity, slot->content.hex,
                    spec_hash_settings(slot->model, slot->variant).hex,
                    assignment_driver(&sweep->assignment, slot->device_class), runtime);
    record_set_text(&curve->content, slot->content.hex);
    record_set_text(&curve->setup, setup.hex);
    record_set_text(&curve->cache, setup.hex);
    curve_set_versions(curve, "");
    free(runtime);
    free(identity);
}

static struct curve *new_curve(const struct sweep *sweep, const struct slot *slot, size_t backend) {
    const struct spec_model *model = slot->model;
    struct curve *curve = record_new(&curve_type);
    cJSON *entry = spec_probe_entry(model, slot->variant);
    char *settings = json_print(entry);
    record_set_text(&curve->id, hash_unique().hex);
    record_set_text(&curve->run, sweep->run->id);
    record_set_text(&curve->model, model->name);
    record_set_text(&curve->variant, slot->variant);
    record_set_text(&curve->backend, model->backends.at[backend]);
    record_set_text(&curve->device_class, class_of(sweep, slot->device_class)->name);
    if (slot->worker != ANY_WORKER)
        record_set_text(&curve->device, sweep_device(sweep, slot->worker)->device);
    record_set_text(&curve->settings, settings);
    record_set_text(&curve->dtype, json_text(entry, "dtype", ""));
    record_set_text(&curve->baseline, model->baseline);
    curve->kind = slot->kind;
    curve->gpus = slot->gpus;
    curve->backend_order = (int64_t)backend;
    curve->latency_budget_ms = model->latency_budget_ms;
    curve->check_outputs = model->check_outputs && slot->kind == CURVE_SWEEP;
    curve->atol = model->atol;
    curve->rtol = model->rtol;
    curve->planned = clock_wall();
    fingerprint(sweep, slot, curve);
    free(settings);
    cJSON_Delete(entry);
    return curve;
}

static struct curve_plan *add_planned(const struct sweep *sweep, const struct slot *slot,
                                      size_t backend, size_t rivals, struct plan *plan) {
    struct curve_plan *planned = memory_new(1, sizeof *planned);
    *planned = (struct curve_plan){.curve = new_curve(sweep, slot, backend),
                                   .model = slot->model,
                                   .device_class = slot->device_class,
                                   .worker = slot->worker,
                                   .rivals = rivals,
                                   .need = NEED_MEASURING};
    vec_push(plan, planned);
    return planned;
}

/* Takes over the message. */
static void rule_out(struct curve_plan *planned, const char *stop_reason, char *message) {
    char *label = curve_label(planned->curve);
    planned->need = NEED_NOTHING;
    planned->curve->status = CURVE_FAILED;
    record_set_text(&planned->curve->stop_reason, stop_reason);
    record_set_textf(&planned->curve->message, "%s: %s", label, message);
    free(label);
    free(message);
}

/* Why the backend cannot run on the slot's class although it is meant for such devices, or NULL. */
static char *why_missing(const struct sweep *sweep, const struct slot *slot, const char *backend) {
    const cJSON *runtime = runtime_of(sweep, slot, backend);
    if (has_own_runtime(slot->model, backend) || json_flag(runtime, "available", false))
        return NULL;
    return text_format("%s is not installed (%s); %s", backend,
                       json_text(runtime, "reason", "no reason given"),
                       backend_find(backend)->install);
}

static bool fits_any_class(const struct sweep *sweep, const struct spec_model *model,
                           const char *backend) {
    for (size_t i = 0; i < sweep->assignment.classes.count; i++)
        if (spec_runs_on(model, class_of(sweep, i)->name) && fits_device(sweep, model, backend, i))
            return true;
    return false;
}

/* Plans the backend's curve. One that cannot run is planned as a failure if `insist`. */
static void plan_backend(struct sweep *sweep, const struct slot *slot, size_t index, size_t rivals,
                         bool insist, struct plan *plan) {
    const char *backend = slot->model->backends.at[index];
    const struct device_class *members = class_of(sweep, slot->device_class);
    if (!fits_device(sweep, slot->model, backend, slot->device_class)) {
        if (insist && !fits_any_class(sweep, slot->model, backend))
            rule_out(add_planned(sweep, slot, index, rivals, plan), "no_device",
                     text_copy(members->kind == DEVICE_CPU
                                   ? "it needs a GPU, and no worker of this job has one"
                                   : "it needs a CPU worker; set CUDA_VISIBLE_DEVICES to nothing "
                                     "for some ranks, or for a run of its own"));
        return;
    }
    char *missing = why_missing(sweep, slot, backend);
    if (missing && !insist) {
        if (slot->kind == CURVE_SWEEP && !strings_has(&sweep->not_installed, backend))
            strings_add(&sweep->not_installed, backend);
        free(missing);
        return;
    }
    struct curve_plan *planned = add_planned(sweep, slot, index, rivals, plan);
    if (missing)
        rule_out(planned, "not_installed", missing);
    else if ((size_t)slot->gpus > members->ranks.count)
        rule_out(planned, "too_few_devices",
                 text_format("it needs %" PRId64 " devices of class %s, and this job has %zu",
                             slot->gpus, members->name, members->ranks.count));
}

static size_t likeliest_backend(const struct sweep *sweep, const struct slot *slot) {
    const struct strings *backends = &slot->model->backends;
    for (size_t i = 0; i < backends->count; i++)
        if (fits_device(sweep, slot->model, backends->at[i], slot->device_class))
            return i;
    return 0;
}

/* A model that no backend can run must not vanish from the report, so its likeliest one fails. */
static void plan_slot(struct sweep *sweep, const struct slot *slot, struct plan *plan) {
    const struct spec_model *model = slot->model;
    size_t rivals = plan->count;
    bool named = model->backends_named && slot->kind == CURVE_SWEEP;
    for (size_t i = 0; i < model->backends.count; i++)
        plan_backend(sweep, slot, i, rivals, named, plan);
    if (plan->count == rivals && !named && slot->kind == CURVE_SWEEP)
        plan_backend(sweep, slot, likeliest_backend(sweep, slot), rivals, true, plan);
}

static void plan_variants(struct sweep *sweep, struct slot *slot, struct plan *plan) {
    const struct spec_model *model = slot->model;
    for (size_t variant = 0; variant < model->variants.count; variant++) {
        for (size_t count = 0; count < model->gpus.count; count++) {
            slot->variant = model->variants.at[variant];
            slot->gpus = model->gpus.at[count];
            plan_slot(sweep, slot, plan);
        }
    }
}

static bool plan_model(struct sweep *sweep, const struct spec_model *model, struct plan *plan) {
    struct slot slot = {.model = model, .kind = CURVE_SWEEP, .worker = ANY_WORKER};
    if (!spec_hash_content(sweep->spec, model, &slot.content, sweep->error))
        return false;
    bool runs = false;
    for (; slot.device_class < sweep->assignment.classes.count; slot.device_class++) {
        const struct device_class *members = class_of(sweep, slot.device_class);
        if (!spec_runs_on(model, members->name))
            continue;
        runs = true;
        for (size_t i = 0; i < (model->per_device ? members->ranks.count : 1); i++) {
            slot.worker = model->per_device ? members->ranks.at[i] : ANY_WORKER;
            plan_variants(sweep, &slot, plan);
        }
    }
    if (!runs)
        progress_warn_once(sweep, "%s is left out: its device_classes match no class of this job",
                           model->name);
    return true;
}

bool plan_models(struct sweep *sweep, struct plan *plan) {
    for (size_t i = 0; i < sweep->spec->models.count; i++)
        if (!plan_model(sweep, &sweep->spec->models.at[i], plan))
            return false;
    return true;
}

bool plan_canaries(struct sweep *sweep, int rank, struct plan *plan) {
    const struct spec *spec = sweep->spec;
    const struct device *device = sweep_device(sweep, rank);
    struct slot slot = {.kind = CURVE_CANARY,
                        .device_class = sweep->assignment.ranks.at[rank].device_class,
                        .worker = rank};
    for (size_t i = 0; i < spec->canaries.count; i++) {
        slot.model = &spec->canaries.at[i];
        if (!spec_hash_content(spec, slot.model, &slot.content, sweep->error))
            return false;
        if (spec_runs_on(slot.model, device->device_class) &&
            (spec->canary_named || device->kind == DEVICE_GPU))
            plan_variants(sweep, &slot, plan);
    }
    return true;
}

void plan_free(struct plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        if (!plan->at[i]->stored)
            record_free(&curve_type, plan->at[i]->curve);
        free(plan->at[i]);
    }
    free(plan->at);
    *plan = (struct plan){0};
}
