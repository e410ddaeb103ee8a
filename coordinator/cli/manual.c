/* batchsweep manual */
#include "coordinator/cli/manual.h"

static const struct flag flags[] = {
    {"man", 0, NULL, "print the man page"},
    {"completion", 0, NULL, "print the completion script for bash"},
    {0},
};

const struct flag *manual_flag_at(const struct command *command, size_t index) {
    for (size_t i = 0; i < COMMAND_MAX_FLAG_LISTS; i++)
        for (const struct flag *flag = command->flags[i]; flag && flag->name; flag++)
            if (index-- == 0)
                return flag;
    return NULL;
}

static enum status run(const struct arguments *arguments, struct error *error) {
    bool man = arguments_has(arguments, "man");
    if (man == arguments_has(arguments, "completion"))
        error_record(error, STATUS_BAD_INPUT, "manual: give either --man or --completion");
    else if (man)
        manual_print_man(stdout);
    else
        manual_print_completion(stdout);
    return error->status;
}

const struct command manual_command = {
    .name = "manual",
    .operands = "--man|--completion",
    .summary = "print the man page or the bash completion",
    .details = "An installation has both in their usual places. Without one:\n"
               "\n"
               "  batchsweep manual --man | man -l -\n"
               "  source <(batchsweep manual --completion)\n",
    .flags = {flags},
    .run = run,
};
