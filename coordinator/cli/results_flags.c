#include "coordinator/cli/results_flags.h"

#include "coordinator/analysis/finalize.h"
#include "coordinator/store/store.h"

const struct flag format_flags[] = {
    {"format", 0, "table|csv|json", "how to print the results (table)"},
    {0},
};

const struct flag filter_flags[] = {
    [FILTER_IN] = {"filter-in", 0, "FILTER", "keep what matches every clause of 'col:a;b/col2:c'"},
    [FILTER_OUT] = {"filter-out", 0, "FILTER", "then drop what matches any clause"},
    {0},
};

bool results_flags_format(const struct arguments *arguments, enum format *format,
                          struct error *error) {
    return format_parse(arguments_text(arguments, "format"), format, error);
}

bool results_flags_read(char *const *paths, size_t count, struct results *results,
                        struct error *error) {
    for (size_t i = 0; i < count; i++)
        if (!store_read(paths[i], results, error))
            return false;
    return true;
}

bool results_flags_load(char *const *paths, size_t count, struct results *results,
                        struct error *error) {
    if (!results_flags_read(paths, count, results, error))
        return false;
    finalize_results(results);
    return true;
}

bool filter_flags_read(const struct arguments *arguments, struct filter *filter,
                       struct error *error) {
    for (size_t i = 0; i < arguments->uses.count; i++) {
        const struct flag_use *use = &arguments->uses.at[i];
        for (enum filter_side side = FILTER_IN; side <= FILTER_OUT; side++)
            if (use->flag == &filter_flags[side] && !filter_add(filter, side, use->value, error))
                return false;
    }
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
