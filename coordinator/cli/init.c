#include "coordinator/init/init.h"

#include "coordinator/cli/spec_flags.h"

static enum status run(const struct arguments *arguments, struct error *error) {
    struct spec_source source = {.folder = ".", .strategies = spec_flags_strategies};
    struct spec spec;
    if (spec_from_operands(&arguments->operands, &source, &spec, error))
        init_write_spec(&spec, arguments_text(arguments, "output"), error);
    spec_free(&spec);
    return error->status;
}

static const struct flag flags[] = {
    {"output", 'o', "FILE", "write this new file instead of standard output"},
    {0},
};

const struct command init_command = {
    .name = "init",
    .operands = "MODEL...",
    .summary = "write a spec to start from",
    .details =
        "Lists each model with its batch axes, and a likely size for each other dynamic axis.\n"
        "It never overwrites a file.\n"
        "\n" SPEC_FLAGS_MODELS_HELP "\n"
        "  batchsweep init models/*.onnx -o sweep.json\n",
    .flags = {flags},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
