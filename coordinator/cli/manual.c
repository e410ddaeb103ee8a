#include "coordinator/cli/help.h"

static const struct flag flags[] = {
    {"man", 0, NULL, "print the man page"},
    {"completion", 0, NULL, "print the completion script for bash"},
    {0},
};

static enum status run(const struct arguments *arguments, struct error *error) {
    bool man = arguments_has(arguments, "man");
    if (man == arguments_has(arguments, "completion"))
        error_set(error, "manual: give either --man or --completion");
    else if (man)
        help_print_man();
    else
        help_print_completion();
    return error->status;
}

const struct command manual_command = {
    .name = "manual",
    .operands = "--man|--completion",
    .summary = "print the man page or the bash completion",
    .details = "Installing batchsweep installs both. To use them from a build folder:\n"
               "\n"
               "  batchsweep manual --man | man -l -\n"
               "  source <(batchsweep manual --completion)\n",
    .flags = {flags},
    .run = run,
};
