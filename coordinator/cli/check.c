#include "coordinator/check/check.h"

#include "coordinator/cli/results_flags.h"
#include "coordinator/cli/spec_flags.h"

static void print_schema(void) {
    cJSON *schema = spec_json_schema(&spec_flags_strategies);
    char *text = cJSON_Print(schema);
    puts(text);
    free(text);
    cJSON_Delete(schema);
}

static enum status run(const struct arguments *arguments, struct error *error) {
    struct spec spec = {0};
    enum format format;
    if (arguments_has(arguments, "schema"))
        print_schema();
    else if (results_flags_format(arguments, &format, error) &&
             spec_from_arguments(arguments, SPEC_FETCH_ALL, &spec, error))
        check_print_plan(&spec, format);
    spec_free(&spec);
    return error->status;
}

static const struct flag flags[] = {
    {"schema", 0, NULL, "print the spec's JSON Schema instead"},
    {0},
};

const struct command check_command = {
    .name = "check",
    .operands = "SPEC.json|MODEL...",
    .summary = "validate a spec and print its plan",
    .details = "Shows what `run` would measure, and the backends that it would leave out on this\n"
               "host and why. It needs neither MPI nor a GPU, and loads no model. It downloads\n"
               "the hub models that are not in the cache yet.\n"
               "\n" SPEC_FLAGS_MODELS_HELP "\n"
               "  batchsweep check sweep.json\n"
               "  batchsweep check models/*.onnx --dim sequence_length=128,512\n",
    .flags = {spec_flags, format_flags, flags},
    .max_operands = SIZE_MAX,
    .run = run,
};
