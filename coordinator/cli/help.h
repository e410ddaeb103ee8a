/* The man page and the bash completion, written from the tables of commands and flags. */
#ifndef BATCHSWEEP_CLI_MANUAL_H
#define BATCHSWEEP_CLI_MANUAL_H

#include "coordinator/cli/command.h"

/* Follows "Finds" in the help, and "find" in the man page. */
#define MANUAL_PURPOSE                                                                             \
    "the batch size and backend at which a model runs best on each kind of device"

void manual_print_man(FILE *out);
void manual_print_completion(FILE *out);

#endif
