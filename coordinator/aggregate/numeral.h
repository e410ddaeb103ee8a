/* Numbers as people write them: with either decimal mark, and with their thousands grouped. */
#ifndef BATCHSWEEP_AGGREGATE_NUMERAL_H
#define BATCHSWEEP_AGGREGATE_NUMERAL_H

#include <stdbool.h>

/* Bits, so that a file's evidence adds up. */
enum decimal_mark {
    MARK_POINT = 1,
    MARK_COMMA = 2,
    MARK_EITHER = MARK_POINT | MARK_COMMA
};

enum {
    NUMERAL_SIZE = 128
};

/* Writes the number in C's spelling, if the text is one under that decimal mark. */
bool numeral_respell(const char *text, enum decimal_mark mark, char out[NUMERAL_SIZE]);

/* The marks under which the text is a number: none for a word, and both for 12 or 1,234. */
unsigned numeral_marks(const char *text);

/* The value of a number in C's spelling, infinities included; NAN for any other text. */
double numeral_value(const char *text);

/* Whether the text is a usual way to write that there is no value, such as NaN or #N/A. */
bool numeral_is_missing(const char *text);

#endif
