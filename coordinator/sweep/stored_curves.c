#include "coordinator/sweep/stored_curves.h"

#include <inttypes.h>

#include "coordinator/analysis/attributes.h"

static char *name_of(const struct curve *curve) {
    return text_format("%s\x1f%s\x1f%s\x1f%" PRId64 "\x1f%s", curve->model, curve->variant,
                       curve->backend, curve->gpus, curve->device);
}

struct stored_curves stored_curves_index(const struct results *results) {
    struct stored_curves stored = {0};
    for (size_t i = 0; i < results->curves.count; i++) {
        struct curve *curve = results->curves.at[i];
        if (curve->kind == CURVE_CANARY)
            continue;
        char *name = name_of(curve);
        struct curves *list = map_get(&stored.by_name, name);
        if (!list) {
            map_put(&stored.by_name, name, list = memory_new(1, sizeof *list));
            vec_push(&stored.lists, list);
        }
        vec_push(list, curve);
        free(name);
    }
    return stored;
}

void stored_curves_free(struct stored_curves *stored) {
    for (size_t i = 0; i < stored->lists.count; i++) {
        free(stored->lists.at[i]->at);
        free(stored->lists.at[i]);
    }
    free(stored->lists.at);
    map_free(&stored->by_name);
    map_free(&stored->by_work);
}

static struct curves namesakes(const struct stored_curves *stored, const struct curve *curve) {
    char *name = name_of(curve);
    const struct curves *list = map_get(&stored->by_name, name);
    free(name);
    return list ? *list : (struct curves){0};
}

static struct curve *later(struct curve *a, struct curve *b) {
    return !a || b->planned >= a->planned ? b : a;
}

/* The first releases began a curve for each list of sizes. The one for today's list is best, and
 * else any will do. */
struct curve *stored_curves_match(const struct stored_curves *stored, const struct plan *plan,
                                  const struct curve_plan *planned, const char *versions) {
    struct curves list = namesakes(stored, planned->curve);
    struct curve *exact = NULL, *loose = NULL;
    for (size_t i = 0; i < list.count; i++) {
        struct curve *curve = list.at[i];
        if (versions && !text_equal(curve->versions, versions))
            continue;
        if (text_equal(curve->setup, planned->setup.hex) ||
            text_equal(curve->setup, plan_released_setup(plan, planned, planned->model).hex)) {
            exact = later(exact, curve);
            continue;
        }
        struct spec_model then = model_of_stored_entry(curve->settings, search_schema_at);
        if (text_equal(curve->setup, plan_released_setup(plan, planned, &then).hex))
            loose = later(loose, curve);
        model_free(&then);
    }
    return exact ? exact : loose;
}

static bool has_class(const struct assignment *assignment, const char *name) {
    for (size_t i = 0; i < assignment->classes.count; i++)
        if (text_equal(assignment->classes.at[i].name, name))
            return true;
    return false;
}

const struct curve *stored_curves_nearest(const struct stored_curves *stored,
                                          const struct plan *plan, const struct curve *curve) {
    struct curves list = namesakes(stored, curve);
    struct curve *here = NULL, *elsewhere = NULL;
    for (size_t i = 0; i < list.count; i++) {
        if (!list.at[i]->points.count)
            continue;
        if (text_equal(list.at[i]->device_class, curve->device_class))
            here = later(here, list.at[i]);
        else if (!has_class(plan->inputs.assignment, list.at[i]->device_class))
            elsewhere = later(elsewhere, list.at[i]);
    }
    return here ? here : elsewhere;
}

static char *work_of(const struct curve *curve) {
    struct curve nameless = *curve;
    nameless.model = "";
    struct curve_attributes attributes = attributes_of(&nameless);
    char *identity = curve_identity(&nameless);
    char *work = text_format("%s %s", attributes.computation.hex, identity);
    free(identity);
    attributes_free(&attributes);
    return work;
}

const char *stored_curves_other_name(struct stored_curves *stored, const struct curve *curve) {
    for (; stored->lists_by_work < stored->lists.count; stored->lists_by_work++) {
        const struct curves *list = stored->lists.at[stored->lists_by_work];
        for (size_t i = 0; i < list->count; i++) {
            char *work = work_of(list->at[i]);
            if (list->at[i]->points.count)
                map_put(&stored->by_work, work, list->at[i]);
            free(work);
        }
    }
    char *work = work_of(curve);
    const struct curve *other = map_get(&stored->by_work, work);
    free(work);
    return other && !text_equal(other->model, curve->model) ? other->model : NULL;
}
