/* The report as one page that needs no network. The page's script draws it from embedded data. */
#ifndef BATCHSWEEP_REPORT_HTML_HTML_H
#define BATCHSWEEP_REPORT_HTML_HTML_H

#include "coordinator/analysis/decision.h"

/* Replaces the file atomically, but refuses to overwrite a file that is not a page. */
bool html_write(const struct results *results, const struct decisions *decisions, const char *path,
                struct error *error);
/* Appends the page's data as JSON with every "<" escaped, so that no name can close its element. */
void html_add_data(const struct results *results, const struct decisions *decisions,
                   struct text *page);

#endif
