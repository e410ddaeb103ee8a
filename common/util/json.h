/* Short forms of common cJSON calls. Getters accept a NULL object and return borrowed pointers. */
#ifndef BATCHSWEEP_UTIL_JSON_H
#define BATCHSWEEP_UTIL_JSON_H

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/util/text.h"

/* Each returns the fallback if the key is absent or has another type. */
cJSON *json_get(const cJSON *object, const char *key);
const char *json_text(const cJSON *object, const char *key, const char *fallback);
double json_number(const cJSON *object, const char *key, double fallback);
int64_t json_integer(const cJSON *object, const char *key, int64_t fallback);
bool json_flag(const cJSON *object, const char *key, bool fallback);

/* Whether the item is a whole number that a double holds exactly. */
bool json_is_integer(const cJSON *item);

/* Adds or replaces a key, and takes ownership of the value. */
void json_set(cJSON *object, const char *key, cJSON *value);
/* The object under the key, which is added on first use. */
cJSON *json_section(cJSON *object, const char *key);
/* Appends the value to the list under the key, which is added on first use, and takes ownership. */
void json_append(cJSON *object, const char *key, cJSON *value);
/* Appends an empty object to the array, which owns it. */
cJSON *json_append_object(cJSON *array);

/* Appends an array's strings to the list. */
void json_read_strings(const cJSON *array, struct strings *strings);
cJSON *json_from_strings(const struct strings *strings);

/* A child's answer, after whatever its libraries printed. The caller owns it; NULL if it is not
 * JSON. */
cJSON *json_parse_last_line(const char *output);

/* One line of text, which the caller frees. The sorted form has every object's keys in order, so
 * that equal values give equal text. */
char *json_print(const cJSON *item);
char *json_print_sorted(const cJSON *item);

#endif
