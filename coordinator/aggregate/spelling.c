#include "coordinator/aggregate/spelling.h"

#include <math.h>
#include <strings.h>

#include "coordinator/aggregate/date.h"
#include "coordinator/aggregate/encoding.h"
#include "coordinator/aggregate/numeral.h"

static const char *hold(struct text *scratch, const char *text) {
    scratch->length = 0;
    text_add(scratch, text);
    return scratch->data;
}

const char *spelling_unguard(const char *text) {
    return text + (text[0] == '\'' && text[1] && strchr("=+-@", text[1]));
}

const char *spelling_switch(const char *text) {
    static const char *const words[][2] = {
        {"false", "true"}, {"no", "yes"},      {"n", "y"},       {"f", "t"},
        {"off", "on"},     {"falsch", "wahr"}, {"faux", "vrai"}, {"falso", "verdadero"}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        for (size_t value = 0; value < 2; value++)
            if (strcasecmp(text, words[i][value]) == 0)
                return value ? "1" : "0";
    return text;
}

static bool tidy_date(const struct spelling *spelling, const char **cell, struct text *scratch,
                      struct error *error) {
    double day_first = date_parse(*cell, DATE_DAY_FIRST), seconds = day_first;
    double month_first = date_parse(*cell, DATE_MONTH_FIRST);
    if (isnan(day_first) && isnan(month_first)) {
        if (!numeral_is_missing(*cell))
            return error_set(error, "\"%.60s\" is not a date; write it as 2025-03-14", *cell);
        *cell = "";
        return true;
    }
    if (isnan(day_first) || (spelling->orders == DATE_MONTH_FIRST && !isnan(month_first)))
        seconds = month_first;
    else if (!isnan(month_first) && month_first != day_first && spelling->orders != DATE_DAY_FIRST)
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
static bool find_mark(const struct spelling *spelling, const char *cell, unsigned *mark,
                      struct error *error) {
    *mark = numeral_marks(cell);
    if (*mark != MARK_EITHER)
        return true;
    bool usual = !spelling->marks && spelling->point_is_usual && !strchr(cell, ',');
    if (spelling->marks == MARK_POINT || spelling->marks == MARK_COMMA)
        *mark = spelling->marks;
    else if (usual || !strpbrk(cell, ".,"))
        *mark = MARK_POINT;
    else
        return error_set(error,
                         "the number \"%s\" is ambiguous; name the file's decimal mark "
                         "with --decimal point or --decimal comma",
                         cell);
    return true;
}

static bool tidy_number(const struct spelling *spelling, const struct column_traits *traits,
                        const char **cell, struct text *scratch, struct error *error) {
    bool numeric = traits->kind == KIND_NUMBER || traits->kind == KIND_MEASURE;
    unsigned mark = MARK_POINT;
    /* In other columns 1,2 may be a list, unless decimal commas are the file's habit. */
    if (numeric || spelling->marks == MARK_COMMA) {
        if (!find_mark(spelling, *cell, &mark, error))
            return false;
    } else if (strpbrk(*cell, " '")) {
        return true;
    }
    char spelt[NUMERAL_SIZE];
    if (mark && numeral_respell(*cell, mark, spelt)) {
        /* pandas writes a column's whole numbers as 1.0 if any cell in it is blank. */
        if (text_ends_with(spelt, ".0") && strlen(spelt) > 2)
            spelt[strlen(spelt) - 2] = '\0';
        *cell = hold(scratch, spelt);
    } else if (numeric && numeral_is_missing(*cell)) {
        *cell = "";
    } else if (traits->kind == KIND_NUMBER && !isinf(numeral_value(*cell))) {
        return error_set(error, "\"%.60s\" is not a number; write one, or leave the cell blank",
                         *cell);
    }
    return true;
}

bool spelling_tidy(struct spelling *spelling, const struct column_traits *traits, const char **cell,
                   struct text *scratch, struct error *error) {
    *cell = spelling_unguard(*cell);
    if (!**cell || text_equal(*cell, "-")) {
        *cell = "";
        return true;
    }
    char *repaired = encoding_repair(*cell);
    if (repaired) {
        *cell = hold(scratch, repaired);
        spelling->repaired = true;
        free(repaired);
    }
    if (traits->kind == KIND_LABEL)
        return true;
    if (traits->kind == KIND_DATE)
        return tidy_date(spelling, cell, scratch, error);
    if (traits->kind == KIND_SWITCH)
        *cell = spelling_switch(*cell);
    return tidy_number(spelling, traits, cell, scratch, error);
}
