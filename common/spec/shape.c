#include "common/spec/shape.h"

#include <math.h>
#include <strings.h>

#include "common/spec/strategy_shape.h"

enum {
    SHOWN_BYTES = 60
};

/* The way from the top to a value. It becomes text only for a message. */
struct path {
    const struct path *parent;
    const char *name; /* NULL for an element of a list, and for a top without a name */
    size_t index;
};

static void add_path(struct text *text, const struct path *path) {
    if (path->parent)
        add_path(text, path->parent);
    if (path->name)
        text_addf(text, "%s%s", text->length ? "." : "", path->name);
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
    static const char *const nouns[] = {
        [SHAPE_NULL] = "null",
        [SHAPE_BOOL] = "true or false",
        [SHAPE_INTEGER] = "a whole number",
        [SHAPE_NUMBER] = "a number",
        [SHAPE_TEXT] = "a text in quotes",
        [SHAPE_WORD] = "one of",
        [SHAPE_LIST] = "a list in [ ]",
        [SHAPE_MAP] = "an object in { }",
        [SHAPE_RECORD] = "an object in { }",
        [SHAPE_OBJECT] = "an object in { }",
        [SHAPE_EITHER] = "",
        [SHAPE_MEASURE] = "a strategy's name or an object in { }",
        [SHAPE_SEARCH] = "a strategy's name or an object in { }",
        [SHAPE_MODEL] = "a model, such as {\"onnx\": \"model.onnx\"}",
    };
    text_add(text, nouns[shape->kind]);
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

char *shape_suggest(const char *word, const char *const *choices, size_t count) {
    const char *closest = text_closest(word, choices, count);
    if (closest)
        return text_format("did you mean \"%s\"?", closest);
    struct text text = {0};
    for (size_t i = 0; i < count; i++)
        text_addf(&text, "%s %s", i ? "," : "choose from", choices[i]);
    return text_take(&text);
}

static const struct key *shape_key_at(const struct shape *record, size_t index) {
    for (const struct key *key = record->keys; key->name; key++)
        if (index-- == 0)
            return key;
    for (const struct key *key = record->more_keys; key && key->name; key++)
        if (index-- == 0)
            return key;
    return NULL;
}

const struct key *shape_find_key(const struct shape *record, const char *name) {
    const struct key *key;
    for (size_t i = 0; (key = shape_key_at(record, i)); i++)
        if (strcasecmp(key->name, name) == 0)
            break;
    return key;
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

/* Takes the quotes off a text where the shape wants another type that it spells. */
static void unquote(const struct shape *shape, cJSON *item) {
    if (!item->valuestring)
        return;
    if (shape->kind == SHAPE_INTEGER || shape->kind == SHAPE_NUMBER)
        unquote_number(item);
    else if (shape->kind == SHAPE_BOOL && strcasecmp(item->valuestring, "true") == 0)
        retype(item, cJSON_True);
    else if (shape->kind == SHAPE_BOOL && strcasecmp(item->valuestring, "false") == 0)
        retype(item, cJSON_False);
}

static bool has_type(const struct shape *shape, const cJSON *item) {
    static const int types[] = {
        [SHAPE_NULL] = cJSON_NULL,
        [SHAPE_BOOL] = cJSON_True | cJSON_False,
        [SHAPE_INTEGER] = cJSON_Number,
        [SHAPE_NUMBER] = cJSON_Number,
        [SHAPE_TEXT] = cJSON_String,
        [SHAPE_WORD] = cJSON_String,
        [SHAPE_LIST] = cJSON_Array,
        [SHAPE_MAP] = cJSON_Object,
        [SHAPE_RECORD] = cJSON_Object,
        [SHAPE_OBJECT] = cJSON_Object,
        [SHAPE_EITHER] = 0,
        [SHAPE_MEASURE] = cJSON_String | cJSON_Object,
        [SHAPE_SEARCH] = cJSON_String | cJSON_Object,
        [SHAPE_MODEL] = cJSON_Object,
    };
    return item->type & types[shape->kind];
}

static bool normalize(const struct shape *shape, cJSON *item, const struct path *path,
                      const struct shape_check *check);

static bool normalize_word(const struct shape *shape, cJSON *item, const struct path *path,
                           const struct shape_check *check) {
    size_t count = 0;
    for (; shape->words[count]; count++)
        if (strcasecmp(shape->words[count], item->valuestring) == 0)
            return cJSON_SetValuestring(item, shape->words[count]);
    char *advice = shape_suggest(item->valuestring, shape->words, count);
    (void)refuse(check, path, item, "unknown value \"%.*s\"; %s", SHOWN_BYTES, item->valuestring,
                 advice);
    free(advice);
    return false;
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
        /* The user who wrote a lone value knows of no list. */
        if (!normalize(shape->element, element, shape->bare && count == 1 ? path : &inner, check))
            return false;
    }
    return true;
}

static bool refuse_key(const struct shape *record, const cJSON *member, const struct path *path,
                       const struct shape_check *check) {
    VEC(const char *) names = {0};
    for (const struct key *key; (key = shape_key_at(record, names.count));)
        vec_push(&names, key->name);
    char *advice = shape_suggest(member->string, names.at, names.count);
    (void)refuse(check, path, member, "unknown key \"%.*s\"; %s", SHOWN_BYTES, member->string,
                 advice);
    free(advice);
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
    for (size_t i = 0; (key = shape_key_at(record, i)); i++)
        if (key->required && !json_get(item, key->name))
            return refuse(check, path, item, "needs the key \"%s\": %s", key->name, key->help);
    return true;
}

static bool normalize_strategy(strategy_list *list, cJSON *item, const struct path *path,
                               const struct shape_check *check) {
    if (cJSON_IsString(item))
        enclose(item, cJSON_Object, "strategy");
    const struct strategy_schema *schema = strategy_shape_pick(list, item, check->fault);
    if (!schema)
        return locate(path, check);
    if (!cJSON_GetObjectItem(item, "strategy"))
        cJSON_AddStringToObject(item, "strategy", schema->name);
    struct strategy_shape shape;
    strategy_shape_init(&shape, schema);
    if (!normalize_record(&shape.record, item, path, check))
        return false;
    const char *problem =
        schema->check ? schema->check(strategy_shape_read(list, item).values) : NULL;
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
