/* The report as one page that needs no network. The page's script draws it from embedded data. */
#ifndef BATCHSWEEP_HTML_HTML_H
#define BATCHSWEEP_HTML_HTML_H

#include "coordinator/report/report.h"

/* Replaces the file whole, unless it is something other than a page. */
bool html_write(const struct report *report, const char *path, struct error *error);

#endif
