/* Writes one HTML page that needs no network. A command brings its data as JSON and a script that
 * draws it. That script finds the data in `data`, and may use base.js, table.js and plot.js. */
#ifndef BATCHSWEEP_REPORT_HTML_PAGE_PAGE_H
#define BATCHSWEEP_REPORT_HTML_PAGE_PAGE_H

#include "common/util/json.h"
#include "common/util/text.h"

/* Each appends a value to a page's data and frees it, with every "<" escaped so that no name can
 * close its element. The data grows value by value, because a cJSON tree of all of it would be many
 * times larger than its text. An item follows a "[" or another item. */
void page_add_value(struct text *data, cJSON *value);
void page_add_item(struct text *data, cJSON *item);

/* Drops the object's null members, which a script reads the same when absent, and returns it. */
cJSON *page_without_nulls(cJSON *object);

/* Replaces the file atomically with a page whose title is "batchsweep COMMAND". */
bool page_write(const char *command, const char *data, const char *script, const char *path,
                struct error *error);

/* Whether a file that starts with `head` is that command's page. */
bool page_is_own(const char *command, const char *head);

#endif
