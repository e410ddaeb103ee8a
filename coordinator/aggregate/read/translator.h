/* Reads the CSVs of PyTorch's benchmark suite, Model Analyzer and perf_analyzer. A tool is known by
 * its header. Its columns keep their names and units, so that flags can name them; its settings
 * become keys, and each row gains the standard columns that the file lacks. */
#ifndef BATCHSWEEP_AGGREGATE_READ_TRANSLATOR_H
#define BATCHSWEEP_AGGREGATE_READ_TRANSLATOR_H

#include "coordinator/aggregate/read/file_name.h"
#include "coordinator/aggregate/read/loader.h"

/* One file. Start from {0}. */
struct translator {
    const struct tool *tool; /* NULL for any other CSV, whose rows pass unchanged */
    struct loader *loader;
    struct file_name file_name;
    struct strings header; /* the file's names, then those that were added */
    size_t width;          /* of the file's own header */
    struct map places;     /* from a folded name of the file to its address in `fields` */
    const char **fields;   /* the current row's own cells */
    struct strings added;  /* and its added ones */
    struct text scratch;
    struct error *error;
};

bool translator_knows(const char *const *names, size_t count);

/* As loader_begin and loader_row. */
bool translator_begin(struct translator *translator, struct loader *loader, const char *source,
                      const char *const *names, size_t count, struct error *error);
bool translator_row(struct translator *translator, const char *const *fields, size_t count,
                    size_t line, struct error *error);
void translator_free(struct translator *translator);

#endif
