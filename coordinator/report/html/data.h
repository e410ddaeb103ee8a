/* The data that the page's script draws. */
#ifndef BATCHSWEEP_HTML_DATA_H
#define BATCHSWEEP_HTML_DATA_H

#include "coordinator/report/report.h"

/* Appends a JSON object that holds no "<", so that no name can end the element that it stands in.
 */
void data_add(const struct report *report, struct text *page);

#endif
