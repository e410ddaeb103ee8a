/* Parses numbers with a decimal point or comma, and with thousands separators. */
#ifndef BATCHSWEEP_INPUT_NUMBER_H
#define BATCHSWEEP_INPUT_NUMBER_H

#include <stdbool.h>

/* These are bits, so that they form sets. */
enum decimal_mark {
    MARK_POINT = 1,
    MARK_COMMA = 2,
    MARK_EITHER = MARK_POINT | MARK_COMMA
};

enum {
    NUMBER_SIZE = 128
};

/* Rewrites the text in C's syntax, if it is a number with that decimal mark. */
bool number_normalize(const char *text, enum decimal_mark mark, char out[NUMBER_SIZE]);

/* The marks under which the text is a number: none for a word, and both for 12 or 1,234. */
unsigned number_marks(const char *text);

/* The value of a number in C's syntax, infinities included; NAN for any other text. */
double number_value(const char *text);

/* Whether the text means "no value", as NaN and #N/A do. */
bool number_is_missing(const char *text);

#endif
