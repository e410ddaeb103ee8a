/* The lines under a class's recommendations that explain its `note` column. */
#ifndef BATCHSWEEP_REPORT_FOOTNOTES_H
#define BATCHSWEEP_REPORT_FOOTNOTES_H

#include <stdio.h>

#include "coordinator/analysis/decision.h"

/* Start from {0}, and use it for all the classes of a report. */
struct footnotes {
    struct strings latest; /* for each caveat, its last footnote, unless that named its rows */
};

/* Leaves out a footnote that only repeats its caveat's last one. */
void footnotes_print(struct footnotes *footnotes, const struct decisions *decisions,
                     const char *device_class, FILE *out);
void footnotes_free(struct footnotes *footnotes);

#endif
