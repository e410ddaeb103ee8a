/* The lines under a table that explain its `note` column. */
#ifndef BATCHSWEEP_REPORT_FOOTNOTES_H
#define BATCHSWEEP_REPORT_FOOTNOTES_H

#include <stdio.h>

#include "coordinator/analysis/decision.h"

/* The explanations of one word, each with the rows that it holds for. Start from {0}. */
struct footnote_list {
    VEC(struct footnote *) all;
    struct map by_text;
};

/* Takes over the text. The row is named by one of its curves, and by a device unless that is "". */
void footnote_list_add(struct footnote_list *list, char *text, const struct rated_curve *row,
                       const char *device);
/* Prints a line for each explanation, which names its first rows, and frees the list. */
void footnote_list_print(struct footnote_list *list, const char *word, FILE *out);

/* For the recommendations. Start from {0}, and use it for all the classes of a report. */
struct footnotes {
    struct strings latest; /* for each caveat, its last footnote, unless that named its rows */
};

/* Leaves out a footnote that only repeats its caveat's last one. */
void footnotes_print(struct footnotes *footnotes, const struct decisions *decisions,
                     const char *device_class, FILE *out);
void footnotes_free(struct footnotes *footnotes);

#endif
