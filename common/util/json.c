#include "common/util/json.h"

#include <math.h>

#include "common/util/memory.h"

cJSON *json_get(const cJSON *object, const char *key) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_text(const cJSON *object, const char *key, const char *fallback) {
    const char *text = cJSON_GetStringValue(json_get(object, key));
    return text ? text : fallback;
}

double json_number(const cJSON *object, const char *key, double fallback) {
    const cJSON *item = json_get(object, key);
    return item && cJSON_IsNumber(item) ? item->valuedouble : fallback;
}

bool json_is_integer(const cJSON *item) {
    return item && cJSON_IsNumber(item) && fabs(item->valuedouble) <= 0x1p53 &&
           item->valuedouble == floor(item->valuedouble);
}

int64_t json_integer(const cJSON *object, const char *key, int64_t fallback) {
    const cJSON *item = json_get(object, key);
    return json_is_integer(item) ? (int64_t)item->valuedouble : fallback;
}

bool json_flag(const cJSON *object, const char *key, bool fallback) {
    const cJSON *item = json_get(object, key);
    return cJSON_IsBool(item) ? cJSON_IsTrue(item) : fallback;
}

void json_set(cJSON *object, const char *key, cJSON *value) {
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    cJSON_AddItemToObject(object, key, value);
}

cJSON *json_section(cJSON *object, const char *key) {
    return json_get(object, key) ? json_get(object, key) : cJSON_AddObjectToObject(object, key);
}

void json_append(cJSON *object, const char *key, cJSON *value) {
    cJSON *list = json_get(object, key);
    cJSON_AddItemToArray(list ? list : cJSON_AddArrayToObject(object, key), value);
}

cJSON *json_append_object(cJSON *array) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

void json_read_strings(const cJSON *array, struct strings *strings) {
    const cJSON *item;
    cJSON_ArrayForEach (item, array)
        if (cJSON_IsString(item))
            strings_add(strings, item->valuestring);
}

cJSON *json_from_strings(const struct strings *strings) {
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < strings->count; i++)
        cJSON_AddItemToArray(array, cJSON_CreateString(strings->at[i]));
    return array;
}

char *json_print(const cJSON *item) {
    char *text = cJSON_PrintUnformatted(item);
    return text ? text : text_copy("null");
}

static int by_key(const void *a, const void *b) {
    return strcmp((*(cJSON *const *)a)->string, (*(cJSON *const *)b)->string);
}

static void sort_keys(cJSON *item) {
    for (cJSON *child = item->child; child; child = child->next)
        sort_keys(child);
    if (!cJSON_IsObject(item) || !item->child)
        return;
    VEC(cJSON *) children = {0};
    while (item->child)
        vec_push(&children, cJSON_DetachItemViaPointer(item, item->child));
    qsort(children.at, children.count, sizeof *children.at, by_key);
    for (size_t i = 0; i < children.count; i++)
        cJSON_AddItemToArray(item, children.at[i]); /* appends, and leaves the key alone */
    free(children.at);
}

char *json_print_sorted(const cJSON *item) {
    cJSON *copy = cJSON_Duplicate(item, true);
    if (copy)
        sort_keys(copy);
    char *text = json_print(copy);
    cJSON_Delete(copy);
    return text;
}

cJSON *json_parse_last_line(const char *output) {
    size_t length = strlen(output);
    const char *end_of_previous = memrchr(output, '\n', length ? length - 1 : 0);
    return cJSON_Parse(end_of_previous ? end_of_previous : output);
}
