#include "common/spec/strategy_shape.h"

#include <strings.h>

static size_t param_count(const struct strategy_schema *schema) {
    size_t count = 0;
    while (count < STRATEGY_MAX_PARAMS && schema->params[count].name)
        count++;
    return count;
}

void strategy_shape_init(struct strategy_shape *shape, const struct strategy_schema *schema) {
    *shape = (struct strategy_shape){
        .record = {SHAPE_RECORD, .keys = shape->keys},
        .name = {SHAPE_WORD, .words = shape->words},
        .keys = {{"strategy", &shape->name, .help = schema->help}},
        .words = {schema->name},
    };
    for (size_t i = 0; i < param_count(schema); i++) {
        const struct strategy_param *param = &schema->params[i];
        shape->params[i] = (struct shape){param->integer ? SHAPE_INTEGER : SHAPE_NUMBER,
                                          .min = param->min, .max = param->max};
        shape->keys[1 + i] = (struct key){param->name, &shape->params[i], .help = param->help};
    }
}

static const struct strategy_schema *pick_named(strategy_list *list, const cJSON *name,
                                                struct fault *fault) {
    const char *text = cJSON_IsString(name) ? name->valuestring : "";
    if (strategy_find(list, text))
        return strategy_find(list, text);
    VEC(const char *) names = {0};
    while (list(names.count))
        vec_push(&names, list(names.count)->name);
    char *advice = shape_suggest(text, names.at, names.count), *found = json_print(name);
    (void)fault_at(fault, name, "unknown strategy %.60s; %s", found, advice);
    free(found);
    free(advice);
    free(names.at);
    return NULL;
}

/* How well the object's keys suit a strategy. A mistyped one counts for a little, so that its
 * message can suggest the right one. */
static size_t suitability(const struct strategy_schema *schema, const cJSON *object) {
    const char *names[STRATEGY_MAX_PARAMS];
    size_t count = param_count(schema), score = 0;
    for (size_t i = 0; i < count; i++) {
        names[i] = schema->params[i].name;
        score += cJSON_GetObjectItem(object, names[i]) ? STRATEGY_MAX_PARAMS : 0;
    }
    const cJSON *member = object->child;
    for (size_t i = 0; member && i < STRATEGY_MAX_PARAMS; i++, member = member->next)
        score += text_closest(member->string, names, count) != NULL;
    return score;
}

/* A parameter of another strategy is no mistyped key, and deserves a message of its own. */
static bool check_params_belong(strategy_list *list, const struct strategy_schema *schema,
                                const cJSON *object, struct fault *fault) {
    struct strategy_shape own;
    strategy_shape_init(&own, schema);
    for (size_t i = 0; list(i); i++) {
        for (size_t j = 0; j < param_count(list(i)); j++) {
            const char *name = list(i)->params[j].name;
            const cJSON *given = cJSON_GetObjectItem(object, name);
            if (given && !shape_find_key(&own.record, name))
                return fault_at(
                    fault, given,
                    "\"%s\" belongs to the strategy \"%s\", not to \"%s\"; remove it or "
                    "change \"strategy\"",
                    name, list(i)->name, schema->name);
        }
    }
    return true;
}

const struct strategy_schema *strategy_shape_pick(strategy_list *list, const cJSON *object,
                                                  struct fault *fault) {
    const cJSON *name = cJSON_GetObjectItem(object, "strategy");
    const struct strategy_schema *schema = name ? pick_named(list, name, fault) : list(0);
    for (size_t i = 1; !name && list(i); i++)
        if (suitability(list(i), object) > suitability(schema, object))
            schema = list(i);
    return schema && check_params_belong(list, schema, object, fault) ? schema : NULL;
}

struct strategy_choice strategy_shape_read(strategy_list *list, const cJSON *object) {
    const struct strategy_schema *named = strategy_find(list, json_text(object, "strategy", ""));
    struct strategy_choice choice = {.schema = named ? named : list(0)};
    for (size_t i = 0; i < param_count(choice.schema); i++) {
        const struct strategy_param *param = &choice.schema->params[i];
        choice.values[i] = json_number(object, param->name, param->fallback);
    }
    return choice;
}
