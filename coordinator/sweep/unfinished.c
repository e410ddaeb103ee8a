#include "coordinator/sweep/unfinished.h"

#include "common/util/log.h"

void unfinished_explain(const struct plan *plan, struct error *error) {
    const struct assignment *assignment = plan->inputs.assignment;
    bool lost = false;
    for (size_t rank = 0; rank < assignment->ranks.count; rank++)
        lost = lost || device_is_lost(assignment->ranks.at[rank].device);
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->at[i]->need != NEED_MEASURING)
            continue;
        char *label = curve_label(plan->at[i]->curve);
        log_warning("%s is unfinished: too few workers are left for it", label);
        free(label);
        if (lost)
            error_record(error, STATUS_STOPPED, "stopped because workers were lost");
    }
}

static bool asks_for(const struct spec_model *model, const struct curve *curve) {
    bool gpus = false, listed = false;
    for (size_t i = 0; i < model->curves.count; i++)
        listed = listed || (text_equal(model->curves.at[i].variant, curve->variant) &&
                            text_equal(model->curves.at[i].backend, curve->backend));
    for (size_t i = 0; i < model->gpus.count; i++)
        gpus = gpus || model->gpus.at[i] == curve->gpus;
    return gpus && listed && model->per_device == (*curve->device != '\0') &&
           spec_runs_on(model, curve->device_class);
}

static void warn_of_stranded(const struct curves *stranded, struct run *run) {
    struct strings named = {0};
    struct text places = {0};
    for (size_t i = 0; i < stranded->count; i++) {
        const struct curve *curve = stranded->at[i];
        const char *place = *curve->device ? curve->device : curve->device_class;
        if (strings_has(&named, place))
            continue;
        strings_add(&named, place);
        text_add_item(&places, ", ", "%s", place);
    }
    record_set_textf(&run->message,
                     "%zu curve%s unfinished, since this job cannot measure on %s; the same "
                     "command finishes the work there",
                     stranded->count, stranded->count == 1 ? " is" : "s are", places.data);
    log_warning("%s", run->message);
    free(places.data);
    strings_free(&named);
}

void unfinished_find_stranded(const struct plan *plan, struct recorder *recorder,
                              struct curves *stranded) {
    const struct spec_models *models = &plan->inputs.spec->models;
    struct map planned = {0}, by_name = {0};
    for (size_t i = 0; i < plan->count; i++)
        map_put(&planned, plan->at[i]->curve->id, plan->at[i]);
    for (size_t i = 0; i < models->count; i++)
        map_put(&by_name, models->at[i].name, &models->at[i]);
    struct curves current = {0};
    current_curves(recorder->results, &current);
    for (size_t i = 0; i < current.count; i++) {
        struct curve *curve = current.at[i];
        const struct spec_model *model = map_get(&by_name, curve->model);
        if (curve->status != CURVE_PARTIAL || map_get(&planned, curve->id) || !model ||
            !asks_for(model, curve))
            continue;
        record_set_text(&curve->stop_reason, "no_device");
        recorder_update(recorder, &curve_type, curve);
        vec_push(stranded, curve);
    }
    if (stranded->count)
        warn_of_stranded(stranded, recorder->run);
    free(current.at);
    map_free(&by_name);
    map_free(&planned);
}
