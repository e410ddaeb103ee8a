/* Parses dates in common formats, and prints them in one that sorts as text. */
#ifndef BATCHSWEEP_INPUT_DATE_H
#define BATCHSWEEP_INPUT_DATE_H

#include <stdbool.h>

/* How to read 01/02/2024. These are bits, so that they form sets. */
enum date_order {
    DATE_DAY_FIRST = 1,
    DATE_MONTH_FIRST = 2,
    DATE_EITHER = DATE_DAY_FIRST | DATE_MONTH_FIRST
};

enum {
    DATE_SIZE = 40
};

/* Writes Unix seconds as 2024-02-01, with the time of day in UTC unless that is midnight. */
void date_print(double seconds, char out[DATE_SIZE]);

/* Unix seconds, or NAN if the text is no date in that order. A time without a zone is UTC. */
double date_parse(const char *text, enum date_order order);

#endif
