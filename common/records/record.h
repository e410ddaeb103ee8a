/* Records described as data: one list of fields drives the struct, the messages, the journal, HDF5
 * and the exports. The stored records are listed in records.h. A record owns all of its fields. */
#ifndef BATCHSWEEP_RECORDS_RECORD_H
#define BATCHSWEEP_RECORDS_RECORD_H

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/records/series.h"
#include "common/util/memory.h"
#include "common/util/text.h"

/* A field's type, its C type, and the value that stands for "not known". */
enum field_type {
    FIELD_INT,    /* int64_t; 0 */
    FIELD_REAL,   /* double; NAN */
    FIELD_TEXT,   /* const char *; "", never NULL. Set it with record_set_text. */
    FIELD_JSON,   /* as FIELD_TEXT, holding JSON */
    FIELD_CHOICE, /* int64_t, an index into the field's names; stored as the name */
    FIELD_FLAGS,  /* int64_t, a bit for each of the field's names; stored joined by commas */
    FIELD_SERIES, /* struct series; empty */
    /* Only for messages, since a result file has no columns of these types. */
    FIELD_STRINGS, /* struct strings; empty */
    FIELD_RECORD,  /* written RECORD(name): a pointer to another record; NULL */
    FIELD_LIST,    /* written LIST(name): a VEC of such pointers; empty */
};

#define FIELD_C_INT int64_t
#define FIELD_C_REAL double
#define FIELD_C_TEXT const char *
#define FIELD_C_JSON const char *
#define FIELD_C_CHOICE int64_t
#define FIELD_C_FLAGS int64_t
#define FIELD_C_SERIES struct series
#define FIELD_C_STRINGS struct strings
#define FIELD_C_RECORD(record) struct record *
#define FIELD_C_LIST(record) VEC(struct record *)
#define FIELD_RECORD(record) FIELD_RECORD, .nested = &record##_type
#define FIELD_LIST(record) FIELD_LIST, .nested = &record##_type
#define FIELD_MEMBER(type, name, names, help) FIELD_C_##type name;

struct field {
    const char *name;
    size_t offset;
    const char *const *names; /* for a choice or flags; ends in NULL */
    const char *help;
    enum field_type type;
    const struct record_type *nested; /* for a record or a list */
};

/* A stored record's first field is its text `id`. */
struct record_type {
    const char *name;
    size_t size;
    const struct field *fields;
    size_t field_count;
};

/* Defines RECORD_type from its fields, each written with FIELD_OF. */
#define FIELD_OF(record, kind, name, names, help)                                                  \
    {#name, offsetof(struct record, name), names, help, .type = FIELD_##kind},
#define RECORD_DEFINE(record, ...) RECORD_DEFINE_AS(record, #record, __VA_ARGS__)
#define RECORD_DEFINE_AS(record, stored_name, ...)                                                 \
    static const struct field record##_fields[] = {__VA_ARGS__};                                   \
    const struct record_type record##_type = {stored_name, sizeof(struct record), record##_fields, \
                                              sizeof record##_fields / sizeof(struct field)}

/* A new record has every field unknown. A record with a list cannot be copied. */
void *record_new(const struct record_type *type);
void *record_copy(const struct record_type *type, const void *record);
void record_free(const struct record_type *type, void *record);

/* Gives `to` the fields of `from`, which is freed. Struct members that are not fields stay. */
void record_move(const struct record_type *type, void *to, void *from);

/* Sets a text or JSON field to a copy of the value. */
void record_set_text(const char **field, const char *value);
void record_set_textf(const char **field, const char *format, ...) PRINTF_LIKE(2);

/* Sets a JSON field, and frees the value. */
void record_set_json(const char **field, cJSON *value);

static inline void *field_in(const struct field *field, const void *record) {
    return (char *)record + field->offset;
}

/* Converts a choice or flags to its stored text, which the caller frees, and back. */
char *field_print_names(const struct field *field, int64_t value);
bool field_parse_names(const struct field *field, const char *text, int64_t *value,
                       struct error *error);

/* The form for messages and the journal, which leaves out unknown values. The caller owns the
 * result. Unknown keys are ignored; a value of the wrong type gives NULL. */
cJSON *record_to_json(const struct record_type *type, const void *record);
char *record_print(const struct record_type *type, const void *record);
void *record_from_json(const struct record_type *type, const cJSON *json, struct error *error);

/* As record_print, without the series, so that it reads no file. */
char *record_print_outline(const struct record_type *type, const void *record);

/* Copies the type's fields, which may be only some of the struct's. */
void record_copy_fields(const struct record_type *type, void *to, const void *from);

/* A hash_key of the fields of a stored record. Of a series it takes only the count, and of a real
 * only the leading digits, since JSON may change the last. */
int64_t record_key(const struct record_type *type, const void *record);

#endif
