#include "coordinator/cli/command.h"

static enum status run_history(const struct arguments *arguments, struct error *error) {
    (void)arguments;
    error_set(error, "history is not built yet");
    return error->status;
}

const struct command history_command = {
    .name = "history",
    .operands = "FILE...",
    .summary = "find lasting changes of speed over many nights",
    .details = "",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_history,
};
