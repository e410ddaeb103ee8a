#include "coordinator/sweep/replaced.h"

#include "common/util/log.h"

enum {
    MAX_CHANGES = 3
};

bool replaced_check(const struct plan *plan, struct source *source, struct schedule *schedule,
                    struct recorder *recorder) {
    if (source->changed_file || !source->watched)
        return source->changed_file != NULL;
    if (!(source->changed_file = content_changed_file(&source->content)))
        return false;
    log_warning("%s: %s was written during the run, so the points that were running are dropped",
                source->model->name, plan_short_path(plan, source->changed_file));
    for (size_t i = 0; i < plan->count; i++) {
        struct curve_plan *planned = plan->at[i];
        if (planned->source != source || !planned->state)
            continue;
        /* The cache may now hold the other content, as a TensorRT engine holds its weights. */
        record_set_text(&planned->curve->cache, hash_unique().hex);
        recorder_update(recorder, &curve_type, planned->curve);
        schedule_drop_curve(schedule, planned->state);
    }
    return true;
}

static bool read_again(const struct plan *plan, struct source *source, struct error *error) {
    const char *name = source->model->name, *file = plan_short_path(plan, source->changed_file);
    bool keeps_changing = source->changes >= MAX_CHANGES;
    if (keeps_changing && !model_kinds[source->model->kind].is_command)
        return error_set(error, "%s: %s keeps changing; sweep a copy of it", name, file);
    if (!keeps_changing)
        content_await_quiet(&source->content);
    if (!content_read(&source->content, source->model, plan->inputs.spec->file_cache, error))
        return false;
    if (keeps_changing) {
        log_warning("%s: %s keeps changing, so the model's points may mix its versions, and no "
                    "later run reuses them; if the probe writes that file, end its name in .out",
                    name, file);
        source->content.hash = source->content.released = hash_unique();
        source->watched = false;
    }
    return true;
}

bool replaced_plan_again(struct plan *plan) {
    bool any = false;
    for (size_t i = 0; i < plan->sources.count; i++) {
        struct source *source = plan->sources.at[i];
        struct error error = {0};
        if (!source->changed_file || !source->watched)
            continue;
        source->changes++;
        if (read_again(plan, source, &error)) {
            source->changed_file = NULL;
            plan_again(plan, source);
            any = true;
            continue;
        }
        log_warning("%s; its curves are left unfinished", error.message);
        source->watched = false;
        for (size_t j = 0; j < plan->count; j++)
            if (plan->at[j]->source == source)
                plan->at[j]->need = NEED_NOTHING;
    }
    return any;
}
