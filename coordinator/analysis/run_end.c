#include "coordinator/analysis/run_end.h"

#include <math.h>

double run_end(const struct results *results, const struct run *run) {
    if (!isnan(run->ended))
        return run->ended;
    double last = run->started;
    for (size_t i = 0; i < results->points.count; i++) {
        const struct point *point = results->points.at[i];
        if (text_equal(point->run, run->id))
            last = fmax(last, point->started + point->elapsed_s);
    }
    return last;
}
