/* The spec that a command line describes, for the commands that take one. */
#ifndef BATCHSWEEP_CLI_SPEC_FLAGS_H
#define BATCHSWEEP_CLI_SPEC_FLAGS_H

#include "common/spec/spec.h"
#include "coordinator/cli/command.h"

/* The common settings as flags, and --health. */
extern const struct flag spec_flags[];

/* A paragraph for the help of each command that takes models. */
#define SPEC_FLAGS_MODELS_HELP                                                                     \
    "A MODEL is hf:ORG/NAME on Hugging Face, a .onnx or .ort file, a folder that has such\n"       \
    "files at any depth, or a Python function that returns a model and a sample:\n"                \
    "FILE.py:FUNCTION or MODULE:FUNCTION.\n"

/* Reads the operands (a spec, or models) and applies spec_flags. Always free the spec. */
bool spec_from_arguments(const struct arguments *arguments, enum spec_fetching fetching,
                         struct spec *spec, struct error *error);

/* Checks a flag that stands for a spec key, and sets that key in the object. */
bool spec_flags_add_setting(cJSON *settings, const struct flag_use *use, struct error *error);

/* The stop strategies and searches of this program. */
extern const struct spec_strategies spec_flags_strategies;

#endif
