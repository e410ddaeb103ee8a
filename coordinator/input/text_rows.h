/* Reads a text file that fits in memory, and splits it into rows. */
#ifndef BATCHSWEEP_INPUT_TEXT_ROWS_H
#define BATCHSWEEP_INPUT_TEXT_ROWS_H

#include "coordinator/input/delimited.h"

/* Replaces the bytes of a file with UTF-8 that has no byte order mark. */
bool text_rows_decode(struct text *text, struct error *error);

/* Whether decoded text starts as JSON does. */
bool text_rows_are_json(const struct text *text);

/* A tab, semicolon or bar if at least half of the lines hold it; else a comma. */
char text_rows_delimiter(const struct text *text);

/* Passes on each row that is not empty, without the empty fields at its end. */
bool text_rows_split(const struct text *text, char delimiter, delimited_sink *sink, void *context,
                     struct error *error);

#endif
