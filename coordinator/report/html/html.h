/* The report as one page that needs no network. The page's script draws it from embedded data. */
#ifndef BATCHSWEEP_REPORT_HTML_HTML_H
#define BATCHSWEEP_REPORT_HTML_HTML_H

#include "coordinator/analysis/decision.h"

/* Whether a file that starts with `head` is such a page. */
bool html_is_own(const char *head);

/* Replaces the file atomically. `health` is an array with a row for each device. */
bool html_write(const struct results *results, const struct decisions *decisions,
                const cJSON *health, const char *path, struct error *error);
/* Appends the page's data as JSON with every "<" escaped, so that no name can close its element.
 * It frees `plans`, which is from capacity_page_preview. */
void html_add_data(const struct results *results, const struct decisions *decisions,
                   const cJSON *health, cJSON *plans, struct text *page);

#endif
