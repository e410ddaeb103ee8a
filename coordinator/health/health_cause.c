#include "coordinator/health/health_cause.h"

#include <math.h>

#include "common/util/json.h"

/* Healthy cards of one class differ by less than these. */
static const double low_clock_ratio = 0.97;
static const double hot_excess_c = 10;

#define add_clue(clues, ...) text_add_item(clues, "; ", __VA_ARGS__)

static void add_sensor_clues(struct text *clues, const struct point *own,
                             const struct point *peer) {
    if (own->other_processes > 0 || own->flags & FLAG_DISTURBED)
        add_clue(clues, "another process is using it");
    /* A power cap is normal under load, so a reason counts only if the peer's differs. */
    if (own->flags & FLAG_THROTTLED ||
        (*own->throttle && !text_equal(own->throttle, peer->throttle)))
        add_clue(clues, "throttled (%s)", *own->throttle ? own->throttle : "heat or an alarm");
    if (own->temperature_c >= peer->temperature_c + hot_excess_c)
        add_clue(clues, "temperature %.0f C against %.0f", own->temperature_c, peer->temperature_c);
    if (own->sm_clock_mhz < low_clock_ratio * peer->sm_clock_mhz)
        add_clue(clues, "core clock %.0f MHz against %.0f", own->sm_clock_mhz, peer->sm_clock_mhz);
    if (own->memory_clock_mhz < low_clock_ratio * peer->memory_clock_mhz)
        add_clue(clues, "memory clock %.0f MHz against %.0f", own->memory_clock_mhz,
                 peer->memory_clock_mhz);
    if (clues->length && own->power_w < low_clock_ratio * peer->power_w)
        add_clue(clues, "power %.0f W against %.0f", own->power_w, peer->power_w);
}

static void add_software_clues(struct text *clues, const struct device *own,
                               const struct device *peer) {
    if (!own || !peer)
        return;
    if (!text_equal(own->driver, peer->driver))
        add_clue(clues, "driver %s against %s", own->driver, peer->driver);
    if (!text_equal(own->libraries, peer->libraries))
        add_clue(clues, "its libraries differ from those on %s", peer->host);
}

static bool copies_with_host(const struct curve *curve) {
    cJSON *settings = cJSON_Parse(curve->settings);
    bool found = text_starts_with(json_text(json_get(settings, "copy"), "direction", ""), "to_");
    cJSON_Delete(settings);
    return found;
}

char *health_cause(const struct results *results, const struct curve *curve,
                   const struct point *own, const struct point *peer) {
    struct text clues = {0};
    add_sensor_clues(&clues, own, peer);
    if (copies_with_host(curve))
        add_clue(&clues, "check its PCIe link and its NUMA node");
    add_software_clues(&clues, results_device_of(results, own), results_device_of(results, peer));
    if (!clues.length)
        add_clue(&clues,
                 isnan(own->sm_clock_mhz) ? "no telemetry to say why" : "its sensors look normal");
    char *label = curve_label(curve);
    char *cause = text_format("%s: %s", label, clues.data);
    free(label);
    free(clues.data);
    return cause;
}
