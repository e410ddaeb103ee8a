#include "coordinator/cli/command.h"

static enum status run_capacity(const struct arguments *arguments, struct error *error) {
    (void)arguments;
    error_set(error, "capacity is not built yet");
    return error->status;
}

const struct command capacity_command = {
    .name = "capacity",
    .operands = "FILE...",
    .summary = "say what rate a server sustains, and how many replicas a rate needs",
    .details = "",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_capacity,
};
