#include "common/util/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <unicode/utf8.h>

#include "common/util/memory.h"

void text_add_bytes(struct text *text, const void *bytes, size_t length) {
    text->data = memory_grow(text->data, &text->capacity, text->length + length + 1, 1);
    if (length)
        memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_vaddf(struct text *text, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    int measured = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t length = measured > 0 ? (size_t)measured : 0;
    text->data = memory_grow(text->data, &text->capacity, text->length + length + 1, 1);
    vsnprintf(text->data + text->length, length + 1, format, args);
    text->length += length;
}

void text_addf(struct text *text, const char *format, ...) {
    TEXT_ADD_ARGUMENTS(text, format);
}

char *text_take(struct text *text) {
    char *string = text->data ? text->data : text_copy("");
    *text = (struct text){0};
    return string;
}

char *text_copy(const char *string) {
    return memory_copy(string, strlen(string) + 1, 1);
}

char *text_format(const char *format, ...) {
    struct text text = {0};
    TEXT_ADD_ARGUMENTS(&text, format);
    return text_take(&text);
}

bool text_starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string), tail = strlen(suffix);
    return length >= tail && text_equal(string + length - tail, suffix);
}

bool text_matches(const char *pattern, const char *string) {
    return text_equal(pattern, string) || fnmatch(pattern, string, FNM_CASEFOLD) == 0;
}

/* The length of the UTF-8 sequence at the start of the string, or 0 if it is invalid. */
static size_t decode(const char *string, UChar32 *code) {
    int32_t length = 0;
    U8_NEXT(string, length, -1, *code);
    return *code < 0 ? 0 : (size_t)length;
}

size_t text_valid_length(const char *string) {
    UChar32 code;
    const char *at = string;
    for (size_t length; *at && (length = decode(at, &code));)
        at += length;
    return (size_t)(at - string);
}

static bool is_control(UChar32 code) {
    bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || reorders;
}

char *text_printable(const char *string) {
    struct text text = {0};
    for (const char *at = string; *at;) {
        UChar32 code = 'a';
        size_t length = 0;
        while (at[length] >= ' ' && at[length] <= '~') /* printable ASCII is copied in runs */
            length++;
        length = length ? length : decode(at, &code);
        if (length && !is_control(code))
            text_add_bytes(&text, at, length);
        else
            text_add(&text, *at == '\n' || *at == '\r' || *at == '\t' ? " " : "\xEF\xBF\xBD");
        at += length ? length : 1;
    }
    return text_take(&text);
}

char *text_abridge(const char *string, size_t limit) {
    size_t length = strlen(string), head = limit / 2;
    if (length <= limit)
        return text_copy(string);
    size_t tail = length - head;
    while (head && U8_IS_TRAIL(string[head]))
        head--;
    while (U8_IS_TRAIL(string[tail]))
        tail++;
    return text_format("%.*s [%zu bytes left out] %s", (int)head, string, tail - head,
                       string + tail);
}

enum {
    LONGEST_WORD = 64
};

static size_t edit_distance(const char *a, const char *b) {
    size_t row[LONGEST_WORD + 1] = {0}, width = strnlen(b, LONGEST_WORD);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LONGEST_WORD; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < width; j++) {
            size_t best = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            size_t gap = 1 + (row[j] < row[j + 1] ? row[j] : row[j + 1]);
            diagonal = row[j + 1];
            row[j + 1] = gap < best ? gap : best;
        }
    }
    return row[width];
}

const char *text_closest(const char *word, const char *const *candidates, size_t count) {
    const char *closest = NULL;
    size_t length = strnlen(word, LONGEST_WORD);
    size_t allowed = length < 4 ? 1 : 2 + length / 8, min = allowed + 1;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, candidates[i]);
        if (distance > allowed && length >= 3 && strcasestr(candidates[i], word))
            distance = allowed;
        if (distance < min) {
            min = distance;
            closest = candidates[i];
        }
    }
    return closest;
}

bool error_suggest(struct error *error, const char *word, const char *const *candidates,
                   size_t count) {
    const char *closest = text_closest(word, candidates, count);
    if (closest)
        error_append(error, "; did you mean \"%s\"?", closest);
    return closest != NULL;
}

char *text_duration(double seconds) {
    if (seconds < 9.95)
        return text_format("%.1f s", fmax(seconds, 0));
    if (seconds < 99.5)
        return text_format("%.0f s", seconds);
    double minutes = round(seconds / 60);
    if (minutes < 60)
        return text_format("%.0f min", minutes);
    return text_format("%.0f h %.0f min", floor(minutes / 60), fmod(minutes, 60));
}

void strings_take(struct strings *strings, char *string) {
    strings->at = memory_grow(strings->at, &strings->capacity, strings->count + 2, sizeof(char *));
    strings->at[strings->count++] = string;
    strings->at[strings->count] = NULL;
}

void strings_add(struct strings *strings, const char *string) {
    strings_take(strings, text_copy(string));
}

void strings_insert(struct strings *strings, size_t index, const char *string) {
    strings_add(strings, string);
    char *added = strings->at[strings->count - 1];
    memmove(strings->at + index + 1, strings->at + index,
            (strings->count - 1 - index) * sizeof *strings->at);
    strings->at[index] = added;
}

void strings_add_all(struct strings *strings, const struct strings *more) {
    for (size_t i = 0; i < more->count; i++)
        strings_add(strings, more->at[i]);
}

void strings_set_variable(struct strings *strings, const char *name, const char *value) {
    char *variable = text_format("%s=%s", name, value);
    size_t index = 0;
    while (index < strings->count && strncmp(strings->at[index], variable, strlen(name) + 1) != 0)
        index++;
    if (index == strings->count)
        strings_add(strings, "");
    free(strings->at[index]);
    strings->at[index] = variable;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *strings) {
    if (strings->count)
        qsort(strings->at, strings->count, sizeof *strings->at, by_text);
}

bool strings_has(const struct strings *strings, const char *string) {
    for (size_t i = 0; i < strings->count; i++)
        if (text_equal(strings->at[i], string))
            return true;
    return false;
}

void strings_free(struct strings *strings) {
    for (size_t i = 0; i < strings->count; i++)
        free(strings->at[i]);
    free(strings->at);
    *strings = (struct strings){0};
}
