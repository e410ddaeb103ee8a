#include "common/records/tolerance.h"

#include <math.h>

struct tolerance tolerance_of(const cJSON *settings) {
    const cJSON *value = json_get(settings, "tolerance");
    return (struct tolerance){cJSON_IsFalse(value), json_number(settings, "tolerance", NAN),
                              json_number(value, "atol", NAN), json_number(value, "rtol", NAN)};
}

bool tolerance_equal(const struct tolerance *a, const struct tolerance *b) {
    return a->off == b->off && fmax(a->error, -1) == fmax(b->error, -1) &&
           fmax(a->atol, -1) == fmax(b->atol, -1) && fmax(a->rtol, -1) == fmax(b->rtol, -1);
}
