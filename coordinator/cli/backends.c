#include "coordinator/check/availability.h"
#include "coordinator/cli/results_flags.h"

static enum status run(const struct arguments *arguments, struct error *error) {
    enum format format;
    if (results_flags_format(arguments, &format, error))
        availability_print(format);
    return error->status;
}

const struct command backends_command = {
    .name = "backends",
    .operands = "",
    .summary = "list the backends, and which of them can run here",
    .details = "Shows the versions of each installed backend, and how to get each missing one.\n"
               "What pip installed is looked for in BATCHSWEEP_PYTHON, or else in python3:\n"
               "the frameworks, ONNX Runtime, CUDA, cuDNN, NCCL and TensorRT.\n",
    .flags = {format_flags},
    .run = run,
};
