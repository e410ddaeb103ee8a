/* The report as one page that needs no network. The page's script draws it from embedded data. */
#ifndef BATCHSWEEP_REPORT_HTML_HTML_H
#define BATCHSWEEP_REPORT_HTML_HTML_H

#include "coordinator/report/report.h"

/* Replaces the file atomically, but refuses to overwrite a file that is not a page. */
bool html_write(const struct report *report, const char *path, struct error *error);

#endif
