#include "coordinator/input/number.h"

#include <math.h>
#include <strings.h>

#include "common/util/memory.h"
#include "common/util/text.h"

#define DIGITS "0123456789"

static size_t copy_digits(const char **at, char **out) {
    size_t count = strspn(*at, DIGITS);
    memcpy(*out, *at, count);
    *at += count;
    *out += count;
    return count;
}

static size_t separator_length(const char *at, char decimal) {
    static const char *const separators[] = {",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
    for (size_t i = 0; *at && *at != decimal && i < COUNT_OF(separators); i++)
        if (text_starts_with(at, separators[i]))
            return strlen(separators[i]);
    return 0;
}

/* Copies the groups of three digits that follow the first, and says whether there were any. */
static bool copy_groups(const char **at, char decimal, char **out) {
    const char *first = *at;
    size_t length = separator_length(first, decimal);
    while (length && strncmp(*at, first, length) == 0 && strspn(*at + length, DIGITS) == 3) {
        *at += length;
        copy_digits(at, out);
    }
    return *at != first;
}

static void copy_sign(const char **at, char **out) {
    static const char minus[] = "\u2212";
    bool typeset = **at == minus[0] && text_starts_with(*at, minus);
    if (typeset || **at == '-')
        *(*out)++ = '-';
    *at += typeset ? strlen(minus) : **at == '-' || **at == '+';
}

bool number_normalize(const char *text, enum decimal_mark mark, char out[NUMBER_SIZE]) {
    if (strnlen(text, NUMBER_SIZE) == NUMBER_SIZE)
        return false;
    char decimal = mark == MARK_COMMA ? ',' : '.';
    const char *at = text;
    copy_sign(&at, &out);
    bool zero_first = *at == '0';
    size_t digits = copy_digits(&at, &out);
    bool grouped = digits >= 1 && digits <= 3 && !zero_first && copy_groups(&at, decimal, &out);
    if (*at == decimal) {
        at++;
        *out++ = '.';
        digits += copy_digits(&at, &out);
    }
    if (!grouped && (*at == 'e' || *at == 'E')) {
        *out++ = *at++;
        copy_sign(&at, &out);
        if (!copy_digits(&at, &out))
            return false;
    }
    *out = '\0';
    return digits && !*at;
}

unsigned number_marks(const char *text) {
    char out[NUMBER_SIZE];
    return (number_normalize(text, MARK_POINT, out) ? MARK_POINT : 0) |
           (number_normalize(text, MARK_COMMA, out) ? MARK_COMMA : 0);
}

double number_value(const char *text) {
    char *end;
    double value = strtod(text, &end);
    return end == text || *end || strpbrk(text, "xX") ? NAN : value;
}

bool number_is_missing(const char *text) {
    static const char *const words[] = {"nan",  "-nan", "na",  "n/a", "#n/a",   "<na>",
                                        "null", "none", "nat", "--",  "\u2013", "\u2014"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}
