/* What a file's name says of its rows, for tools whose CSVs do not hold the model or the backend.
 */
#ifndef BATCHSWEEP_AGGREGATE_READ_FILE_NAME_H
#define BATCHSWEEP_AGGREGATE_READ_FILE_NAME_H

#include <stdbool.h>

/* It owns its texts, which are "" or NULL for a part that the name lacks. */
struct file_name {
    char *folder, *date;
    /* The name without its extension and the other parts. The folder stands in for a name that
     * says nothing, such as results.csv. */
    char *subject;
    char *suite, *dtype, *mode, *machine;
};

/* PyTorch's benchmark suite writes BACKEND_SUITE_DTYPE_MODE_MACHINE_performance.csv, or a part of
 * that. The last four members are looked for only with `from_pytorch`. */
struct file_name file_name_parse(const char *path, bool from_pytorch);
void file_name_free(struct file_name *name);

#endif
