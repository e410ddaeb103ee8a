/* Shows a judged history as text, CSV, JSON, or a page with a plot for each curve. */
#ifndef BATCHSWEEP_HISTORY_HISTORY_VIEW_H
#define BATCHSWEEP_HISTORY_HISTORY_VIEW_H

#include "coordinator/history/history.h"
#include "coordinator/output/format.h"

void history_print(const struct history *history, enum format format, FILE *out);

/* Replaces the file atomically. */
bool history_write_page(const struct history *history, const char *path, struct error *error);

/* Whether a file that starts with `head` is such a page. */
bool history_is_page(const char *head);

#endif
