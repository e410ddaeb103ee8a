#include "coordinator/cli/results_flags.h"

#include <math.h>
#include <sys/stat.h>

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

const struct flag price_flags[] = {
    {"price", 0, "CLASS=AMOUNT", "a device-hour's price; CLASS may be a pattern; repeatable"},
    {0},
};

bool results_flags_format(const struct arguments *arguments, enum format *format,
                          struct error *error) {
    return format_parse(arguments_text(arguments, "format"), format, error);
}

bool results_flags_is_side_folder(char *const *paths, size_t count, size_t index) {
    struct stat status;
    if (stat(paths[index], &status) != 0 || !S_ISDIR(status.st_mode))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(paths[i]);
        if (strncmp(paths[index], paths[i], length) == 0 &&
            (text_equal(paths[index] + length, ".d") || text_equal(paths[index] + length, ".d/")))
            return true;
    }
    return false;
}

bool results_flags_read(char *const *paths, size_t count, struct results *results,
                        struct error *error) {
    for (size_t i = 0; i < count; i++)
        if (!results_flags_is_side_folder(paths, count, i) && !store_read(paths[i], results, error))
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

static bool add_price(const char *text, struct decision_options *options, struct error *error) {
    const char *equals = strrchr(text, '='), *digits = equals ? equals + 1 : text;
    char *end;
    double amount = strtod(digits, &end);
    if (end == digits || *end || !isfinite(amount) || amount < 0)
        return error_set(error, "--price must be CLASS=AMOUNT, as in '*H100*=2.5', not \"%s\"",
                         text);
    char *pattern = equals ? text_format("%.*s", (int)(equals - text), text) : text_copy("*");
    vec_push(&options->prices, (struct price){pattern, amount});
    return true;
}

bool price_flags_read(const struct arguments *arguments, struct decision_options *options,
                      struct error *error) {
    for (size_t i = 0; i < arguments->uses.count; i++)
        if (arguments->uses.at[i].flag == price_flags &&
            !add_price(arguments->uses.at[i].value, options, error))
            return false;
    return true;
}

/* A price that matches the class of none of the curves suggests a typo. */
static bool check_price(const char *pattern, const struct curves *curves, struct error *error) {
    for (size_t i = 0; i < curves->count; i++)
        if (text_matches(pattern, curves->at[i]->device_class))
            return true;
    struct strings classes = {0};
    error_set(error, "--price: \"%s\" matches no class; there are", pattern);
    for (size_t i = 0; i < curves->count; i++) {
        const char *name = curves->at[i]->device_class;
        if (!strings_has(&classes, name)) {
            error_append(error, "%s \"%s\"", i ? "," : "", name);
            strings_add(&classes, name);
        }
    }
    strings_free(&classes);
    return false;
}

bool price_flags_check(const struct decision_options *options, const struct curves *curves,
                       struct error *error) {
    for (size_t i = 0; curves->count && i < options->prices.count; i++)
        if (!check_price(options->prices.at[i].pattern, curves, error))
            return false;
    return true;
}
