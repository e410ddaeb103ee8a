#include "coordinator/cli/results_flags.h"

#include "coordinator/analysis/finalize.h"
#include "coordinator/store/store.h"

const struct flag format_flags[] = {
    {"format", 0, "table|csv|json", "how to print the results (table)"},
    {0},
};

bool results_flags_format(const struct arguments *arguments, enum format *format,
                          struct error *error) {
    return format_parse(arguments_text(arguments, "format"), format, error);
}

bool results_flags_load(char *const *paths, size_t count, struct results *results,
                        struct error *error) {
    for (size_t i = 0; i < count; i++)
        if (!store_read(paths[i], results, error))
            return false;
    finalize_results(results);
    return true;
}

bool results_flags_filter(const struct arguments *arguments, struct curves *curves,
                          struct error *error) {
    struct filter filter = {0};
    bool ok =
        filter_flags_read(arguments, &filter, error) && current_filter(curves, &filter, error);
    filter_free(&filter);
    return ok;
}
