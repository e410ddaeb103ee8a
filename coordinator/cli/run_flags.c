#include "coordinator/cli/run_flags.h"

const struct flag run_flags[] = {
    {"output", 'o', "FILE", "the result file (" RUN_DEFAULT_OUTPUT ")"},
    {"time-limit", 0, "SECONDS|H:MM:SS", "stop by then and save the results, with exit status 75"},
    {"cache-dir", 0, "DIR", "for compile caches (FILE.d/cache)"},
    {"fresh", 0, NULL, "measure everything again; the old curves are kept"},
    {"retry-failed", 0, NULL, "repeat the points that crashed, timed out or failed"},
    {"rank-timeout", 0, "SECONDS", "give up on a stuck rank (point_timeout_s, within 10 to 60)"},
    {"verbose", 0, NULL, "trace each decision of the search and the scheduler, with its reason"},
    {0},
};

bool run_flags_times(const struct arguments *arguments, double *limit_s, double *rank_timeout_s,
                     struct error *error) {
    return arguments_duration(arguments, "time-limit", limit_s, error) &&
           arguments_number(arguments, "rank-timeout", 1, 1e6, rank_timeout_s, error);
}
