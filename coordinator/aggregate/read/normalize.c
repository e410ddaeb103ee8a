#include "coordinator/aggregate/read/normalize.h"

#include <math.h>
#include <strings.h>

#include "common/encoding/encoding.h"
#include "coordinator/input/date.h"
#include "coordinator/input/number.h"

static const char *hold(struct text *scratch, const char *text) {
    scratch->length = 0;
    text_add(scratch, text);
    return scratch->data;
}

const char *normalize_unguard(const char *text) {
    return text + (text[0] == '\'' && text[1] && strchr("=+-@", text[1]));
}

const char *normalize_switch(const char *text) {
    static const char *const words[][2] = {
        {"false", "true"}, {"no", "yes"},      {"n", "y"},       {"f", "t"},
        {"off", "on"},     {"falsch", "wahr"}, {"faux", "vrai"}, {"falso", "verdadero"}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        for (size_t value = 0; value < 2; value++)
            if (strcasecmp(text, words[i][value]) == 0)
                return value ? "1" : "0";
    return text;
}

static bool normalize_date(const struct cell_format *format, const char **cell,
                           struct text *scratch, struct error *error) {
    double day_first = date_parse(*cell, DATE_DAY_FIRST), seconds = day_first;
    double month_first = date_parse(*cell, DATE_MONTH_FIRST);
    if (isnan(day_first) && isnan(month_first)) {
        if (!number_is_missing(*cell))
            return error_set(error, "\"%.60s\" is not a date; write it as 2025-03-14", *cell);
        *cell = "";
        return true;
    }
    if (isnan(day_first) || (format->orders == DATE_MONTH_FIRST && !isnan(month_first)))
        seconds = month_first;
    else if (!isnan(month_first) && month_first != day_first && format->orders != DATE_DAY_FIRST)
        return error_set(error,
                         "the date \"%s\" is ambiguous; say whether its day or its month is "
                         "first with --date-order dmy or --date-order mdy",
                         *cell);
    char printed[DATE_SIZE];
    date_print(seconds, printed);
    *cell = hold(scratch, printed);
    return true;
}

/* Sets *mark to the decimal mark that the cell uses, or to 0 if it is no number. */
static bool find_mark(const struct cell_format *format, const char *cell, unsigned *mark,
                      struct error *error) {
    *mark = number_marks(cell);
    if (*mark != MARK_EITHER)
        return true;
    bool is_usual = !format->marks && format->point_is_usual && !strchr(cell, ',');
    if (format->marks == MARK_POINT || format->marks == MARK_COMMA)
        *mark = format->marks;
    else if (is_usual || !strpbrk(cell, ".,"))
        *mark = MARK_POINT;
    else
        return error_set(error,
                         "the number \"%s\" is ambiguous; name the file's decimal mark "
                         "with --decimal point or --decimal comma",
                         cell);
    return true;
}

static bool normalize_number(const struct cell_format *format, const struct column_info *info,
                             const char **cell, struct text *scratch, struct error *error) {
    bool numeric = info->kind == KIND_NUMBER || info->kind == KIND_MEASURE;
    unsigned mark = MARK_POINT;
    /* In other columns 1,2 may be a list, unless the file uses decimal commas. */
    if (numeric || format->marks == MARK_COMMA) {
        if (!find_mark(format, *cell, &mark, error))
            return false;
    } else if (strpbrk(*cell, " '")) {
        return true;
    }
    char normalized[NUMBER_SIZE];
    if (mark && number_normalize(*cell, mark, normalized)) {
        /* pandas writes a column's whole numbers as 1.0 if any cell in it is blank. */
        if (text_ends_with(normalized, ".0") && strlen(normalized) > 2)
            normalized[strlen(normalized) - 2] = '\0';
        *cell = hold(scratch, normalized);
    } else if (numeric && number_is_missing(*cell)) {
        *cell = "";
    } else if (info->kind == KIND_NUMBER && !isinf(number_value(*cell))) {
        return error_set(error, "\"%.60s\" is not a number; write one, or leave the cell blank",
                         *cell);
    }
    return true;
}

bool normalize_cell(struct cell_format *format, const struct column_info *info, const char **cell,
                    struct text *scratch, struct error *error) {
    *cell = normalize_unguard(*cell);
    if (!**cell || text_equal(*cell, "-")) {
        *cell = "";
        return true;
    }
    /* For each cell, since files that were joined with cat may mix the two encodings. */
    if ((*cell)[text_valid_length(*cell)]) {
        char *converted = encoding_from_windows_1252(*cell);
        *cell = hold(scratch, converted);
        format->not_utf8 = true;
        free(converted);
    }
    if (info->kind == KIND_LABEL)
        return true;
    if (info->kind == KIND_DATE)
        return normalize_date(format, cell, scratch, error);
    if (info->kind == KIND_SWITCH)
        *cell = normalize_switch(*cell);
    return normalize_number(format, info, cell, scratch, error);
}
