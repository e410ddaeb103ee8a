#include "common/spec/shape.h"

#include <math.h>
#include <strings.h>

#include "common/util/memory.h"

enum {
    SHOWN_BYTES = 60
};

const struct shape_kind_info shape_kinds[] = {
    [SHAPE_NULL] = {"null", cJSON_NULL, "null"},
    [SHAPE_BOOL] = {"true or false", cJSON_True | cJSON_False, "boolean"},
    [SHAPE_INTEGER] = {"a whole number", cJSON_Number, "integer"},
    [SHAPE_NUMBER] = {"a number", cJSON_Number, "number"},
    [SHAPE_TEXT] = {"a text in quotes", cJSON_String, "string"},
    [SHAPE_WORD] = {"one of", cJSON_String, NULL},
    [SHAPE_LIST] = {"a list in [ ]", cJSON_Array, "array"},
    [SHAPE_MAP] = {"an object in { }", cJSON_Object, "object"},
    [SHAPE_RECORD] = {"an object in { }", cJSON_Object, "object"},
    [SHAPE_OBJECT] = {"an object in { }", cJSON_Object, "object"},
    [SHAPE_EITHER] = {"", 0, NULL},
    [SHAPE_MEASURE] = {"a strategy's name or an object in { }", cJSON_String | cJSON_Object, NULL},
    [SHAPE_SEARCH] = {"a strategy's name or an object in { }", cJSON_String | cJSON_Object, NULL},
    [SHAPE_MODEL] = {"a model, such as {\"onnx\": \"model.onnx\"}", cJSON_Object, NULL},
};

/* The path from the top of the spec to a value, printed only when a message needs it. */
struct path {
    const struct path *parent;
    const char *name; /* NULL for an element of a list, and for a top without a name */
    size_t index;
};

static void add_path(struct text *text, const struct path *path) {
    if (path->parent)
        add_path(text, path->parent);
    if (path->name)
        text_add_item(text, ".", "%s", path->name);
    else if (path->parent)
        text_addf(text, "[%zu]", path->index);
}

/* Puts the path before the fault that was just recorded. */
static bool locate(const struct path *path, const struct shape_check *check) {
    struct text text = {0};
    add_path(&text, path);
    if (text.length)
        error_prefix(check->fault->error, "%s", text.data);
    free(text.data);
    return false;
}

#define refuse(check, path, item, ...)                                                             \
    (fault_at((check)->fault, item, __VA_ARGS__) || locate(path, check))

static void describe(const struct shape *shape, struct text *text) {
    text_add(text, shape_kinds[shape->kind].noun);
    if (shape->kind == SHAPE_INTEGER || shape->kind == SHAPE_NUMBER)
        text_addf(text, " from %.15g to %.15g", shape->min, shape->max);
    for (size_t i = 0; shape->words && shape->words[i]; i++)
        text_addf(text, "%s %s", i ? "," : "", shape->words[i]);
    for (size_t i = 0; shape->choices && shape->choices[i]; i++) {
        text_add(text, i ? ", or " : "");
        describe(shape->choices[i], text);
    }
}

static bool refuse_value(const struct shape *shape, const cJSON *item, const struct path *path,
                         const struct shape_check *check) {
    struct text wanted = {0};
    describe(shape, &wanted);
    char *found = json_print(item);
    (void)refuse(check, path, item, "must be %s, not %.*s%s", wanted.data, SHOWN_BYTES, found,
                 strlen(found) > SHOWN_BYTES ? "..." : "");
    free(found);
    free(wanted.data);
    return false;
}

bool shape_suggest(struct fault *fault, const char *word, const char *const *choices,
                   size_t count) {
    if (!error_suggest(fault->error, word, choices, count))
        for (size_t i = 0; i < count; i++)
            error_append(fault->error, "%s %s", i ? "," : "; choose from", choices[i]);
    return false;
}

static const struct key *find_key(const struct key *key, const char *name) {
    for (; key && key->name; key++)
        if (strcasecmp(key->name, name) == 0)
            return key;
    return NULL;
}

const struct key *shape_find_key(const struct shape *record, const char *name) {
    const struct key *key = find_key(record->keys, name);
    return key ? key : find_key(record->more_keys, name);
}

/* Changes a text's type in place, so that it keeps its key and its line. */
static void retype(cJSON *item, int type) {
    cJSON_free(item->valuestring);
    item->valuestring = NULL;
    item->type = type;
}

/* Makes the item a list or an object that holds its former value. */
static void enclose(cJSON *item, int type, const char *key) {
    cJSON *inner = cJSON_Duplicate(item, false);
    retype(item, type);
    if (key)
        cJSON_AddItemToObject(item, key, inner);
    else
        cJSON_AddItemToArray(item, inner);
}

static void unquote_number(cJSON *item) {
    const char *text = item->valuestring;
    char *end;
    double number = strtod(text, &end);
    if (end == text || end[strspn(end, " ")] || text[strspn(text, " +-.0123456789eE")] ||
        !isfinite(number))
        return;
    retype(item, cJSON_Number);
    item->valuedouble = number;
}

/* Turns "8" into 8 and "true" into true, where the shape wants that type. */
static void unquote(const struct shape *shape, cJSON *item) {
    if (!item->valuestring || shape->literal)
        return;
    if (shape->kind == SHAPE_INTEGER || shape->kind == SHAPE_NUMBER)
        unquote_number(item);
    else if (shape->kind == SHAPE_BOOL && strcasecmp(item->valuestring, "true") == 0)
        retype(item, cJSON_True);
    else if (shape->kind == SHAPE_BOOL && strcasecmp(item->valuestring, "false") == 0)
        retype(item, cJSON_False);
}

static bool has_type(const struct shape *shape, const cJSON *item) {
    return item->type & shape_kinds[shape->kind].json_types;
}

static bool normalize(const struct shape *shape, cJSON *item, const struct path *path,
                      const struct shape_check *check);

static bool normalize_word(const struct shape *shape, cJSON *item, const struct path *path,
                           const struct shape_check *check) {
    size_t count = 0;
    for (; shape->words[count]; count++)
        if (strcasecmp(shape->words[count], item->valuestring) == 0)
            return cJSON_SetValuestring(item, shape->words[count]);
    return refuse(check, path, item, "unknown value \"%.*s\"", SHOWN_BYTES, item->valuestring) ||
           shape_suggest(check->fault, item->valuestring, shape->words, count);
}

static bool normalize_elements(const struct shape *shape, cJSON *item, const struct path *path,
                               const struct shape_check *check) {
    int count = cJSON_GetArraySize(item);
    if (count < shape->min)
        return refuse(check, path, item, "needs at least %.0f %s", shape->min,
                      shape->min == 1 ? "entry" : "entries");
    if (count > shape->max)
        return refuse(check, path, item, "has %d entries, and the limit is %.0f", count,
                      shape->max);
    struct path inner = {.parent = path};
    for (cJSON *element = item->child; element; element = element->next, inner.index++) {
        inner.name = shape->kind == SHAPE_MAP ? element->string : NULL;
        /* A single value is shown without an index, since the user may have written no list. */
        if (!normalize(shape->element, element, shape->bare && count == 1 ? path : &inner, check))
            return false;
    }
    return true;
}

static bool refuse_key(const struct shape *record, const cJSON *member, const struct path *path,
                       const struct shape_check *check) {
    VEC(const char *) names = {0};
    for (const struct key *key = record->keys; key->name; key++)
        vec_push(&names, key->name);
    for (const struct key *key = record->more_keys; key && key->name; key++)
        vec_push(&names, key->name);
    (void)refuse(check, path, member, "unknown key \"%.*s\"", SHOWN_BYTES, member->string);
    shape_suggest(check->fault, member->string, names.at, names.count);
    free(names.at);
    return false;
}

static bool normalize_record(const struct shape *record, cJSON *item, const struct path *path,
                             const struct shape_check *check) {
    const struct key *key;
    for (cJSON *member = item->child; member; member = member->next) {
        if (!(key = shape_find_key(record, member->string)))
            return refuse_key(record, member, path, check);
        const cJSON *first = cJSON_GetObjectItem(item, key->name); /* in any letter case */
        if (first != member)
            return refuse(check, path, member,
                          "duplicate key \"%s\", first given on line %d; remove one", key->name,
                          fault_line_of(first));
        memcpy(member->string, key->name, strlen(key->name));
        if (!normalize(key->shape, member, &(struct path){path, key->name, 0}, check))
            return false;
    }
    for (key = record->keys; key->name; key++)
        if (key->required && !json_get(item, key->name))
            return refuse(check, path, item, "needs the key \"%s\": %s", key->name, key->help);
    return true;
}

static size_t param_count(const struct strategy_schema *schema) {
    size_t count = 0;
    while (count < STRATEGY_MAX_PARAMS && schema->params[count].name)
        count++;
    return count;
}

void shape_of_strategy(struct strategy_shape *shape, const struct strategy_schema *schema) {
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
    char *found = json_print(name);
    (void)fault_at(fault, name, "unknown strategy %.60s", found);
    shape_suggest(fault, text, names.at, names.count);
    free(found);
    free(names.at);
    return NULL;
}

/* How well the object's keys fit a strategy. A near miss scores a little, so that the message for
 * a mistyped key can suggest the right one. */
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

/* A parameter of another strategy gets a clearer message than "unknown key". */
static bool check_params_belong(strategy_list *list, const struct strategy_schema *schema,
                                const cJSON *object, struct fault *fault) {
    struct strategy_shape own;
    shape_of_strategy(&own, schema);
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

/* The strategy that an object names, or else the one that its parameters fit best. */
static const struct strategy_schema *pick_strategy(strategy_list *list, const cJSON *object,
                                                   struct fault *fault) {
    const cJSON *name = cJSON_GetObjectItem(object, "strategy");
    const struct strategy_schema *schema = name ? pick_named(list, name, fault) : list(0);
    for (size_t i = 1; !name && list(i); i++)
        if (suitability(list(i), object) > suitability(schema, object))
            schema = list(i);
    return schema && check_params_belong(list, schema, object, fault) ? schema : NULL;
}

struct strategy_choice shape_read_strategy(strategy_list *list, const cJSON *object) {
    const struct strategy_schema *named = strategy_find(list, json_text(object, "strategy", ""));
    struct strategy_choice choice = {.schema = named ? named : list(0)};
    for (size_t i = 0; i < param_count(choice.schema); i++) {
        const struct strategy_param *param = &choice.schema->params[i];
        choice.values[i] = json_number(object, param->name, param->fallback);
    }
    return choice;
}

static bool normalize_strategy(strategy_list *list, cJSON *item, const struct path *path,
                               const struct shape_check *check) {
    if (cJSON_IsString(item))
        enclose(item, cJSON_Object, "strategy");
    const struct strategy_schema *schema = pick_strategy(list, item, check->fault);
    if (!schema)
        return locate(path, check);
    if (!cJSON_GetObjectItem(item, "strategy"))
        cJSON_AddStringToObject(item, "strategy", schema->name);
    struct strategy_shape shape;
    shape_of_strategy(&shape, schema);
    if (!normalize_record(&shape.record, item, path, check))
        return false;
    const char *problem =
        schema->check ? schema->check(shape_read_strategy(list, item).values) : NULL;
    return !problem || refuse(check, path, item, "%s", problem);
}

static bool normalize(const struct shape *shape, cJSON *item, const struct path *path,
                      const struct shape_check *check) {
    for (size_t i = 0; shape->choices && shape->choices[i]; i++) {
        unquote(shape->choices[i], item);
        if (has_type(shape->choices[i], item))
            return normalize(shape->choices[i], item, path, check);
    }
    unquote(shape, item);
    if (shape->bare && (cJSON_IsString(item) || cJSON_IsNumber(item)))
        enclose(item, cJSON_Array, NULL);
    if (!has_type(shape, item))
        return refuse_value(shape, item, path, check);
    switch (shape->kind) {
    case SHAPE_INTEGER:
    case SHAPE_NUMBER:
        return (item->valuedouble >= shape->min && item->valuedouble <= shape->max &&
                (shape->kind == SHAPE_NUMBER || json_is_integer(item))) ||
               refuse_value(shape, item, path, check);
    case SHAPE_TEXT:
        return *item->valuestring || !shape->min || refuse(check, path, item, "cannot be empty");
    case SHAPE_WORD:
        return normalize_word(shape, item, path, check);
    case SHAPE_LIST:
    case SHAPE_MAP:
        return normalize_elements(shape, item, path, check);
    case SHAPE_RECORD:
        return normalize_record(shape, item, path, check);
    case SHAPE_MEASURE:
        return normalize_strategy(check->strategies->measures, item, path, check);
    case SHAPE_SEARCH:
        return normalize_strategy(check->strategies->searches, item, path, check);
    default:
        return true;
    }
}

bool shape_normalize(const struct shape *shape, cJSON *item, const char *name,
                     const struct shape_check *check) {
    return normalize(shape, item, &(struct path){.name = name}, check);
}
