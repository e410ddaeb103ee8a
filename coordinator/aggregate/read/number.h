/* Numbers as people write them: with either decimal mark, and with their thousands grouped. */
#ifndef BATCHSWEEP_AGGREGATE_READ_NUMBER_H
#define BATCHSWEEP_AGGREGATE_READ_NUMBER_H

#include <stdbool.h>

/* Bits, so that a file's evidence adds up. */
enum decimal_mark {
    MARK_POINT = 1,
    MARK_COMMA = 2,
    MARK_EITHER = MARK_POINT | MARK_COMMA
};

enum {
    NUMBER_SIZE = 128
};

/* Writes the number in C's spelling, if the text is one under that decimal mark. */
bool number_normalize(const char *text, enum decimal_mark mark, char out[NUMBER_SIZE]);

/* The marks under which the text is a number: none for a word, and both for 12 or 1,234. */
unsigned number_marks(const char *text);

/* The value of a number in C's spelling, infinities included; NAN for any other text. */
double number_value(const char *text);

/* Whether the text is a usual way to write that there is no value, such as NaN or #N/A. */
bool number_is_missing(const char *text);

#endif
