#include "common/records/tolerance.h"

#include <math.h>

struct tolerance tolerance_of(const cJSON *settings) {
    const cJSON *value = json_get(settings, "tolerance");
    return (struct tolerance){cJSON_IsFalse(value), json_number(settings, "tolerance", NAN),
                              json_number(value, "atol", NAN), json_number(value, "rtol", NAN)};
}
