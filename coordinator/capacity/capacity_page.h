/* The plans on a page: that of `capacity`, and a section of the report's. page/load.js draws both.
 */
#ifndef BATCHSWEEP_CAPACITY_CAPACITY_PAGE_H
#define BATCHSWEEP_CAPACITY_CAPACITY_PAGE_H

#include "coordinator/capacity/capacity.h"

/* The plans must have their load curves. */
bool capacity_page_write(const struct capacity *capacity, const char *path, struct error *error);

/* Whether a file that starts with `head` is such a page. */
bool capacity_page_is_own(const char *head);

/* For the report: plans for the first rows that have a latency budget, with that as their bound,
 * and in `more` the number of the others. The caller owns it. */
cJSON *capacity_page_preview(const struct decisions *decisions);

#endif
