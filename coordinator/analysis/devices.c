#include "coordinator/analysis/devices.h"

void devices_lost(const struct results *results, const char *run_id, struct devices *lost) {
    struct map latest_runs = {0}; /* by host */
    for (size_t i = 0; i < results->devices.count; i++) {
        const struct device *device = results->devices.at[i];
        struct run *run = results_find(results, &run_type, device->run),
                   *latest = map_get(&latest_runs, device->host);
        if (run && (!latest || run->started > latest->started))
            map_put(&latest_runs, device->host, run);
    }
    for (size_t i = 0; i < results->devices.count; i++) {
        const struct device *device = results->devices.at[i];
        const struct run *latest = map_get(&latest_runs, device->host);
        const char *wanted = run_id ? run_id : latest ? latest->id : device->run;
        if (device_is_lost(device) && text_equal(device->run, wanted))
            vec_push(lost, device);
    }
    map_free(&latest_runs);
}
