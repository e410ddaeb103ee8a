#include "coordinator/analysis/device_time.h"

#include <math.h>

struct device_time device_time_of(const struct decisions *decisions) {
    struct device_time time = {0};
    for (size_t i = 0; i < decisions->curves.count; i++) {
        const struct curve *curve = decisions->curves.at[i].curve;
        double seconds_per_ms = fmax((double)curve->gpus, 1) / 1000;
        for (size_t j = 0; j < curve->points.count; j++) {
            const struct point *point = curve->points.at[j];

            time.load_s += seconds_per_ms * fmax(point->load_ms, 0);
            time.build_s += seconds_per_ms * fmax(fmax(point->prepare_ms, point->compile_ms), 0);
            time.sampling_s += seconds_per_ms * point_sampling_ms(point);
            if (point->flags & FLAG_SUSTAINED) {
                time.sustained_runs++;
                time.sustained_s += 1000 * seconds_per_ms * fmax(point->elapsed_s, 0);
            }
        }
    }
    time.total_s = time.load_s + time.build_s + time.sampling_s;
    return time;
}
