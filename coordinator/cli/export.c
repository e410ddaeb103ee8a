#include "coordinator/cli/command.h"

static enum status run_export(const struct arguments *arguments, struct error *error) {
    (void)arguments;
    error_set(error, "export is not built yet");
    return error->status;
}

const struct command export_command = {
    .name = "export",
    .operands = "FILE...",
    .summary = "write a Triton model repository for the winners",
    .details = "",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_export,
};
