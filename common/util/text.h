/* Strings: building them, listing them, and making them safe to show. Callers free() every
 * `char *` that they get. */
#ifndef BATCHSWEEP_UTIL_TEXT_H
#define BATCHSWEEP_UTIL_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "common/util/error.h"

/* A growing string: start from {0}. After any addition, data ends in a NUL. */
struct text {
    char *data;
    size_t length, capacity;
};

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const void *bytes, size_t length);
void text_addf(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_vaddf(struct text *text, const char *format, va_list args);

/* Adds an item to a list: the separator comes first, unless the text is empty. */
#define text_add_item(text, separator, ...)                                                        \
    (text_add(text, (text)->length ? (separator) : ""), text_addf(text, __VA_ARGS__))

/* In a function that ends in `const char *format, ...`: adds what those arguments print. */
#define TEXT_ADD_ARGUMENTS(text, format)                                                           \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        text_vaddf(text, format, args);                                                            \
        va_end(args);                                                                              \
    } while (0)

#define text_plural(count) ((count) == 1 ? "" : "s")

/* Returns the string, never NULL, and empties the builder. */
char *text_take(struct text *text);

char *text_copy(const char *string);
char *text_format(const char *format, ...) PRINTF_LIKE(1);

static inline bool text_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool text_starts_with(const char *string, const char *prefix);
bool text_ends_with(const char *string, const char *suffix);
/* Whether the string equals the shell pattern, or matches it in any letter case. */
bool text_matches(const char *pattern, const char *string);

/* How many bytes from the start are valid UTF-8. */
size_t text_valid_length(const char *string);

/* A copy that is valid UTF-8 and holds no control character, so no escape sequence takes effect:
 * line breaks and tabs become spaces, and the rest U+FFFD. */
char *text_printable(const char *string);

/* A copy. Of more than `limit` bytes it keeps the start and the end, and says what it left out. */
char *text_abridge(const char *string, size_t limit);

/* The candidate that is closest to a mistyped word, or NULL if none is close. Not a copy. */
const char *text_closest(const char *word, const char *const *candidates, size_t count);
/* Appends `; did you mean "X"?` if a candidate is close to the mistyped word; false if none is. */
bool error_suggest(struct error *error, const char *word, const char *const *candidates,
                   size_t count);

/* "45 s", "12 min", "3 h 20 min". */
char *text_duration(double seconds);

/* Strings that the list owns: start from {0}. After any addition, at[count] is NULL, as in argv. */
struct strings {
    char **at;
    size_t count, capacity;
};

void strings_add(struct strings *strings, const char *string);
/* Adds an allocated string itself, instead of a copy. */
void strings_take(struct strings *strings, char *string);
void strings_insert(struct strings *strings, size_t index, const char *string);
void strings_add_all(struct strings *strings, const struct strings *more);

/* Sets NAME=VALUE in a list that is an environment. */
void strings_set_variable(struct strings *strings, const char *name, const char *value);

void strings_sort(struct strings *strings);
bool strings_has(const struct strings *strings, const char *string);
void strings_free(struct strings *strings);

#endif
