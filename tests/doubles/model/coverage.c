#include "tests/doubles/model/coverage.h"

#include "tests/doubles/model/sweep.h"

struct coverage coverage_of(struct model model, const char *measure, const char *search,
                            size_t sweeps) {
    double covered = 0, widths = 0, count = 0;
    for (size_t i = 0; i < sweeps; i++) {
        struct sweep sweep = sweep_new(model, measure, search);
        sweep.settings.max_batch = 32;
        sweep_run(&sweep);
        for (size_t j = 0; j < sweep.points.count; j++) {
            const struct point *point = sweep.points.at[j];
            double truth = model_throughput(&model, point->batch);
            covered += point->interval_low <= truth && truth <= point->interval_high;
            widths += (point->interval_high - point->interval_low) / truth;
            count++;
        }
        model.seed = sweep.model.seed;
        sweep_free(&sweep);
    }
    return (struct coverage){covered / count, widths / count / 2};
}
