/* How often `health` names a device that is 10% slow, and how often it accuses a healthy fleet. */
#include <stdio.h>

#include "tests/bench/health/simulated_fleet.h"

enum {
    FLEETS = 1000
};

int main(void) {
    static const int sizes[] = {8, 16, 64, 512};
    static const struct {
        const char *name;
        int tests;
    } kinds[] = {{"the canary", 1}, {"four health tests", 4}};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        double named = 1, false_alarm = 0;
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            struct fleet_plan plan = {sizes[i], kinds[kind].tests, 0, 0.01};
            double accused = fleet_simulate(plan, FLEETS).false_alarm;
            plan.slow = 1;
            double found = fleet_simulate(plan, FLEETS).named;
            fprintf(stderr, "%s, %3d devices, %d fleets each: named %.2f%%, false alarms %.2f%%\n",
                    kinds[kind].name, sizes[i], FLEETS, 100 * found, 100 * accused);
            named = fmin(named, found);
            false_alarm = fmax(false_alarm, accused);
        }
        printf("health, %s: a 10%% slow device is named (simulated, worst of 8 to 512 devices)\t"
               "%.2f%%\tat least 99%%\t%s\n",
               kinds[kind].name, 100 * named, named >= 0.99 ? "met" : "missed");
        printf("health, %s: healthy fleets with a false alarm (simulated, worst of 8 to 512 "
               "devices)\t%.2f%%\tunder 1%%\t%s\n",
               kinds[kind].name, 100 * false_alarm, false_alarm < 0.01 ? "met" : "missed");
    }
    return 0;
}
