/* Which of its tables `aggregate` prints. */
#include <math.h>

#include "coordinator/cli/aggregate_output.h"

/* One that other flags only imply gives way to any that is asked for. */
static bool is_wanted(const struct section *section, const struct arguments *arguments) {
    for (size_t i = 0; section_at(i); i++)
        if (arguments_has(arguments, section_at(i)->flag))
            return arguments_has(arguments, section->flag);
    if (arguments_has(arguments, "baseline"))
        return text_equal(section->flag, "changes");
    bool shaped = arguments_has(arguments, "report-on") || arguments_has(arguments, "column-keys");
    return text_equal(section->flag, "models") && shaped && !arguments_has(arguments, "xlsx");
}

bool aggregate_read_sections(const struct arguments *arguments, enum format format,
                             struct aggregation *aggregation, struct error *error) {
    const struct section *first = NULL;
    for (size_t i = 0; section_at(i); i++) {
        const struct section *section = section_at(i);
        struct section_request *request = &aggregation->requests[i];
        *request = (struct section_request){is_wanted(section, arguments), NAN};
        if (!request->printed)
            continue;
        if (section->column &&
            !arguments_number(arguments, section->flag, 0, 1e12, &request->threshold, error))
            return false;
        if (section->needs_baseline && !arguments_has(arguments, "baseline"))
            return error_set(error, "--%s needs --baseline FILE", section->flag);
        if (first && format == FORMAT_CSV)
            return error_set(error,
                             "a CSV holds one table: ask for --%s or --%s, or use --format json",
                             first->flag, section->flag);
        first = section;
    }
    return true;
}
