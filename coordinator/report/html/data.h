/* The data that the page's script draws. */
#ifndef BATCHSWEEP_REPORT_HTML_DATA_H
#define BATCHSWEEP_REPORT_HTML_DATA_H

#include "coordinator/report/report.h"

/* Appends a JSON object with every "<" escaped, so that no name can close its script element. */
void data_add(const struct report *report, struct text *page);

#endif
