/* Keeps a flag that names a file to write from destroying one of the user's. The usual slip is a
 * forgotten value, as in `--xlsx *.h5`. The store guards the result file of `-o` itself. */
#ifndef BATCHSWEEP_CLI_OUTPUT_FILE_H
#define BATCHSWEEP_CLI_OUTPUT_FILE_H

#include "coordinator/cli/command.h"

struct output_file {
    const char *flag;
    const char *kind; /* for messages, as in "is not a page" */
    /* Whether a regular file is an earlier output of this flag. `head` holds its first bytes. */
    bool (*is_own)(const char *path, const char *head, const void *context);
    const void *context;
    bool folder_may_come_later;
};

/* Passes if the flag was not given. Its file must be new, empty, a device or an earlier output, and
 * by no name an operand or one of `in_use`, to which it is then added. */
bool output_file_check(const struct arguments *arguments, struct output_file output,
                       struct strings *in_use, struct error *error);

#endif
