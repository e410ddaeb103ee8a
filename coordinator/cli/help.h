/* The help, the man page and the bash completion, all generated from the table of commands. All but
 * the overview go to stdout. */
#ifndef BATCHSWEEP_CLI_HELP_H
#define BATCHSWEEP_CLI_HELP_H

#include "coordinator/cli/command.h"

void help_print_overview(FILE *out);
void help_print_command(const struct command *command);
void help_print_man(void);
void help_print_completion(void);

#endif
