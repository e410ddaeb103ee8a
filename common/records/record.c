#include "common/records/record.h"

#include <assert.h>
#include <math.h>

#include "common/util/hash.h"
#include "common/util/json.h"

/* Shared by all empty texts, so that they cost no allocation. */
static const char empty[] = "";

static bool is_text(const struct field *field) {
    return field->type == FIELD_TEXT || field->type == FIELD_JSON;
}

static void take_text(const char **field, const char *value) {
    if (*field != empty)
        free((char *)*field);
    *field = value;
}

void record_set_text(const char **field, const char *value) {
    take_text(field, value && *value ? text_copy(value) : empty);
}

void record_set_textf(const char **field, const char *format, ...) {
    struct text text = {0};
    TEXT_ADD_ARGUMENTS(&text, format);
    take_text(field, text_take(&text));
}

void record_set_json(const char **field, cJSON *value) {
    take_text(field, json_print_sorted(value));
    cJSON_Delete(value);
}

void *record_new(const struct record_type *type) {
    void *record = memory_new(1, type->size);
    for (const struct field *field = type->fields; field < type->fields + type->field_count;
         field++) {
        if (is_text(field))
            *(const char **)field_in(field, record) = empty;
        else if (field->type == FIELD_REAL)
            *(double *)field_in(field, record) = NAN;
    }
    return record;
}

typedef VEC(void *) record_list;

static void free_field(const struct field *field, void *value) {
    if (is_text(field)) {
        take_text(value, empty);
    } else if (field->type == FIELD_SERIES) {
        free(((struct series *)value)->at);
    } else if (field->type == FIELD_STRINGS) {
        strings_free(value);
    } else if (field->type == FIELD_RECORD) {
        record_free(field->nested, *(void **)value);
    } else if (field->type == FIELD_LIST) {
        record_list *list = value;
        for (size_t i = 0; i < list->count; i++)
            record_free(field->nested, list->at[i]);
        free(list->at);
    }
}

static void copy_field(const struct field *field, void *to, const void *from) {
    assert(field->type != FIELD_LIST);
    free_field(field, to);
    if (is_text(field)) {
        record_set_text(to, *(const char *const *)from);
    } else if (field->type == FIELD_SERIES) {
        const struct series *source = from;
        struct series *series = to;
        *series = *source;
        series->at = source->at ? series_read(source).at : NULL;
        series->capacity = series->at ? series->count : 0;
    } else if (field->type == FIELD_STRINGS) {
        strings_add_all(to, from);
    } else if (field->type == FIELD_RECORD) {
        const void *source = *(void *const *)from;
        *(void **)to = source ? record_copy(field->nested, source) : NULL;
    } else {
        memcpy(to, from, sizeof(int64_t));
    }
}

void record_copy_fields(const struct record_type *type, void *to, const void *from) {
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        copy_field(field, field_in(field, to), field_in(field, from));
    }
}

void *record_copy(const struct record_type *type, const void *record) {
    void *copy = record_new(type);
    record_copy_fields(type, copy, record);
    return copy;
}

void record_move(const struct record_type *type, void *to, void *from) {
    record_copy_fields(type, to, from);
    record_free(type, from);
}

void record_free(const struct record_type *type, void *record) {
    for (size_t i = 0; record && i < type->field_count; i++)
        free_field(&type->fields[i], field_in(&type->fields[i], record));
    free(record);
}

char *field_print_names(const struct field *field, int64_t value) {
    struct text text = {0};
    for (int i = 0; field->names[i]; i++)
        if (field->type == FIELD_CHOICE ? value == i : value >> i & 1)
            text_add_item(&text, ",", "%s", field->names[i]);
    return text_take(&text);
}

static int find_name(const struct field *field, const char *name, size_t length) {
    for (int i = 0; field->names[i]; i++)
        if (strlen(field->names[i]) == length && memcmp(field->names[i], name, length) == 0)
            return i;
    return -1;
}

bool field_parse_names(const struct field *field, const char *text, int64_t *value,
                       struct error *error) {
    bool choice = field->type == FIELD_CHOICE;
    *value = 0;
    for (const char *at = text; *at;) {
        size_t length = choice ? strlen(at) : strcspn(at, ",");
        int index = find_name(field, at, length);
        if (index < 0)
            return error_set(error, "unknown %s \"%.80s\"", field->name, text);
        *value |= choice ? index : INT64_C(1) << index;
        at += length + (at[length] == ',');
    }
    return true;
}

/* NULL for a value that is not known. */
static cJSON *value_to_json(const struct field *field, const void *value) {
    switch (field->type) {
    case FIELD_INT:
        return *(const int64_t *)value ? cJSON_CreateNumber((double)*(const int64_t *)value) : NULL;
    case FIELD_REAL:
        return isfinite(*(const double *)value) ? cJSON_CreateNumber(*(const double *)value) : NULL;
    case FIELD_TEXT:
    case FIELD_JSON:
        return **(char *const *)value ? cJSON_CreateString(*(char *const *)value) : NULL;
    case FIELD_CHOICE:
    case FIELD_FLAGS: {
        char *names = field_print_names(field, *(const int64_t *)value);
        cJSON *json = *names ? cJSON_CreateString(names) : NULL;
        free(names);
        return json;
    }
    case FIELD_SERIES: {
        struct series series = series_read(value);
        cJSON *json = series.count ? cJSON_CreateDoubleArray(series.at, (int)series.count) : NULL;
        free(series.at);
        return json;
    }
    case FIELD_STRINGS:
        return json_from_strings(value);
    case FIELD_RECORD:
        return *(void *const *)value ? record_to_json(field->nested, *(void *const *)value) : NULL;
    case FIELD_LIST: {
        const record_list *list = value;
        cJSON *array = cJSON_CreateArray();
        for (size_t i = 0; i < list->count; i++)
            cJSON_AddItemToArray(array, record_to_json(field->nested, list->at[i]));
        return array;
    }
    }
    return NULL;
}

static cJSON *fields_to_json(const struct record_type *type, const void *record, bool series) {
    cJSON *json = cJSON_CreateObject();
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        bool wanted = series || field->type != FIELD_SERIES;
        cJSON *value = wanted ? value_to_json(field, field_in(field, record)) : NULL;
        if (value)
            cJSON_AddItemToObjectCS(json, field->name, value);
    }
    return json;
}

cJSON *record_to_json(const struct record_type *type, const void *record) {
    return fields_to_json(type, record, true);
}

static char *print_and_free(cJSON *json) {
    char *text = json_print(json);
    cJSON_Delete(json);
    return text;
}

char *record_print(const struct record_type *type, const void *record) {
    return print_and_free(fields_to_json(type, record, true));
}

char *record_print_outline(const struct record_type *type, const void *record) {
    return print_and_free(fields_to_json(type, record, false));
}

int64_t record_key(const struct record_type *type, const void *record) {
    int64_t key = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        const void *value = field_in(field, record);
        if (is_text(field)) {
            key = hash_key(key, *(char *const *)value, strlen(*(char *const *)value));
        } else if (field->type == FIELD_REAL) {
            float rounded = isfinite(*(const double *)value) ? (float)*(const double *)value : NAN;
            key = hash_key(key, &rounded, sizeof rounded);
        } else if (field->type == FIELD_SERIES) {
            key = hash_key(key, &((const struct series *)value)->count, sizeof(size_t));
        } else {
            key = hash_key(key, value, sizeof(int64_t));
        }
    }
    return key;
}

static bool series_from_json(const cJSON *json, struct series *series) {
    const cJSON *item;
    series->count = 0;
    cJSON_ArrayForEach (item, json) {
        if (!cJSON_IsNumber(item) && !cJSON_IsNull(item))
            return false;
        vec_push(series, cJSON_IsNumber(item) ? item->valuedouble : NAN);
    }
    return cJSON_IsArray(json);
}

static bool list_from_json(const struct record_type *type, const cJSON *json, record_list *list,
                           struct error *error) {
    const cJSON *item;
    cJSON_ArrayForEach (item, json) {
        void *record = record_from_json(type, item, error);
        if (!record)
            return false;
        vec_push(list, record);
    }
    return cJSON_IsArray(json);
}

static bool value_from_json(const struct field *field, const cJSON *json, void *value,
                            struct error *error) {
    switch (field->type) {
    case FIELD_INT:
        *(int64_t *)value = json_is_integer(json) ? (int64_t)json->valuedouble : 0;
        return json_is_integer(json);
    case FIELD_REAL:
        *(double *)value = cJSON_GetNumberValue(json);
        return cJSON_IsNumber(json);
    case FIELD_TEXT:
    case FIELD_JSON:
        record_set_text(value, cJSON_GetStringValue(json));
        return cJSON_IsString(json);
    case FIELD_CHOICE:
    case FIELD_FLAGS:
        return cJSON_IsString(json) && field_parse_names(field, json->valuestring, value, error);
    case FIELD_SERIES:
        return series_from_json(json, value);
    case FIELD_STRINGS:
        json_read_strings(json, value);
        return cJSON_IsArray(json);
    case FIELD_RECORD:
        free_field(field, value); /* in case the key is repeated */
        return (*(void **)value = record_from_json(field->nested, json, error));
    case FIELD_LIST:
        return list_from_json(field->nested, json, value, error);
    }
    return false;
}

/* Keys come in the fields' order, so the search starts at *next. */
static const struct field *find_field(const struct record_type *type, const char *key,
                                      size_t *next) {
    for (size_t tried = 0; tried < type->field_count; tried++) {
        const struct field *field = &type->fields[(*next)++ % type->field_count];
        if (text_equal(field->name, key))
            return field;
    }
    return NULL;
}

void *record_from_json(const struct record_type *type, const cJSON *json, struct error *error) {
    if (!cJSON_IsObject(json)) {
        error_record(error, STATUS_BAD_INPUT, "a %s must be an object", type->name);
        return NULL;
    }
    void *record = record_new(type);
    size_t next = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, json) {
        const struct field *field = find_field(type, item->string, &next);
        if (field && !value_from_json(field, item, field_in(field, record), error)) {
            error_record(error, STATUS_BAD_INPUT, "a %s's \"%s\" has the wrong type", type->name,
                         field->name);
            record_free(type, record);
            return NULL;
        }
    }
    return record;
}
