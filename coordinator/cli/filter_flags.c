#include "coordinator/cli/filter_flags.h"

const struct flag filter_flags[] = {
    [FILTER_IN] = {"filter-in", 0, "FILTER", "keep what matches every clause of 'col:a;b/col2:c'"},
    [FILTER_OUT] = {"filter-out", 0, "FILTER", "then drop what matches any clause"},
    {0},
};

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
