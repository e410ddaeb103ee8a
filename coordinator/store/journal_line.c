#include "coordinator/store/journal_line.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "common/util/hash.h"
#include "common/util/json.h"

/* "samples":[1.5,2] becomes "samples_at":[OFFSET IN THE LINE,BYTES,HASH,COUNT]. */
#define PLACE_SUFFIX "_at"

bool journal_line_is_sound(const char *line, size_t length) {
    size_t start = CHECKSUM_LENGTH + 1;
    return length > start && line[CHECKSUM_LENGTH] == ' ' &&
           memcmp(hash_bytes(line + start, length - start).hex, line, CHECKSUM_LENGTH) == 0;
}

/* Whether the bracket opens a series. Inside a JSON string, the quotes would have backslashes. */
static bool opens_series(const char *start, const char *bracket) {
    if (bracket - start < 2 || memcmp(bracket - 2, "\":", 2) != 0)
        return false;
    FOR_EACH_SERIES (field) {
        size_t length = strlen(field->name);
        if ((size_t)(bracket - start) < length + 4)
            continue;
        const char *name = bracket - 2 - length;
        if (memcmp(name, field->name, length) == 0 && name[-1] == '"' && name[-2] != '\\')
            return true;
    }
    return false;
}

/* In blocks of a fixed length, which the compiler turns into vector instructions. */
static size_t count_commas(const char *at, const char *end) {
    size_t commas = 0;
    for (; end - at >= 128; at += 128) {
        unsigned char in_block = 0;
        for (int i = 0; i < 128; i++)
            in_block += at[i] == ',';
        commas += in_block;
    }
    for (; at < end; at++)
        commas += *at == ',';
    return commas;
}

void journal_line_add_entry(struct text *text, const char *line, size_t length) {
    const char *end = line + length, *copied = line + CHECKSUM_LENGTH + 1;
    for (const char *at = copied; (at = memchr(at, '[', (size_t)(end - at))); at++) {
        const char *last = opens_series(copied, at) ? memchr(at, ']', (size_t)(end - at)) : NULL;
        if (!last || last == at + 1)
            continue;
        size_t bytes = (size_t)(last + 1 - at);
        text_add_bytes(text, copied, (size_t)(at - 2 - copied));
        text_addf(text, PLACE_SUFFIX "\":[%td,%zu,%" PRId64 ",%zu]", at - line, bytes,
                  hash_key(0, at, bytes), count_commas(at, last) + 1);
        at = last;
        copied = last + 1;
    }
    text_add_bytes(text, copied, (size_t)(end - copied));
}

static bool place_series(const cJSON *place, struct series_copy line, struct series *series) {
    int64_t numbers[4];
    const cJSON *item = place->child;
    for (size_t i = 0; i < COUNT_OF(numbers); i++, item = item->next) {
        if (!json_is_integer(item) || item->valuedouble < 0)
            return false;
        numbers[i] = (int64_t)item->valuedouble;
    }
    if (numbers[0] + numbers[1] > line.bytes || numbers[3] > numbers[1] / 2)
        return false;
    free(series->at);
    *series = (struct series){.count = (size_t)numbers[3]};
    series->copies[SERIES_IN_JOURNAL] =
        (struct series_copy){line.source, line.offset + numbers[0], numbers[1], numbers[2]};
    return true;
}

bool journal_line_place_series(const cJSON *json, struct series_copy line, struct point *point) {
    for (const cJSON *item = json->child; item; item = item->next) {
        if (!cJSON_IsArray(item))
            continue;
        FOR_EACH_SERIES (field) {
            if (text_starts_with(item->string, field->name) &&
                text_equal(item->string + strlen(field->name), PLACE_SUFFIX) &&
                !place_series(item, line, field_in(field, point)))
                return false;
        }
    }
    return true;
}

struct journal_source {
    struct series_source source;
    int fd;
};

bool journal_line_add_series(struct text *text, const struct series_copy *copy) {
    size_t bytes = (size_t)copy->bytes;
    char *list = memory_resize(NULL, bytes + 1, 1);
    int fd = ((const struct journal_source *)copy->source)->fd;
    bool ok = pread(fd, list, bytes, copy->offset) == copy->bytes &&
              hash_key(0, list, bytes) == copy->hash;
    if (ok)
        text_add_bytes(text, list, bytes);
    free(list);
    return ok;
}

/* Not with cJSON, which would take ten times the series' memory. */
static bool read_values(const struct series_copy *copy, double *values, size_t count) {
    struct text list = {0};
    bool ok = journal_line_add_series(&list, copy);
    char *at = list.data;
    for (size_t i = 0; ok && i < count; i++) {
        char *start = at + 1;
        at = start + strspn(start, " ");
        values[i] = NAN;
        if (text_starts_with(at, "null"))
            at += strlen("null");
        else
            values[i] = strtod(start, &at);
        ok = at > start && *at == (i + 1 < count ? ',' : ']');
    }
    free(list.data);
    return ok;
}

static void close_source(struct series_source *source) {
    close(((struct journal_source *)source)->fd);
    free(source);
}

struct series_source *journal_line_source(int fd, const char *path, struct results *results) {
    struct journal_source *self = memory_new(1, sizeof *self);
    *self = (struct journal_source){{read_values, .close = close_source}, fd};
    results_add_source(results, &self->source, path);
    return &self->source;
}
