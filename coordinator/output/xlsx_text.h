/* Writes a user's text into a workbook's cell so that Excel shows it unchanged. */
#ifndef BATCHSWEEP_OUTPUT_XLSX_TEXT_H
#define BATCHSWEEP_OUTPUT_XLSX_TEXT_H

#include <xlsxwriter.h>

#include "coordinator/output/table.h"

/* A text too long for a cell is cut, with a note, and added whole to `long_texts`, a table that
 * starts empty. */
lxw_error xlsx_text_write(lxw_worksheet *sheet, lxw_row_t row, lxw_col_t column, const char *text,
                          lxw_format *format, struct table *long_texts);

#define XLSX_LONG_TEXTS "Long texts"

#endif
