#include "worker/gpus/gpu_list.h"

#include <stdlib.h>

#include "common/util/child.h"
#include "common/util/file.h"

cJSON *gpus_list(void) {
    char *argv[] = {path_installed("libexec/batchsweep/list-gpus"), NULL};
    struct text output = {0};
    struct error error = {0};
    cJSON *list = child_capture(argv, GPUS_DRIVER_TIMEOUT_S, &output, &error)
                      ? cJSON_Parse(output.data)
                      : NULL;
    if (!cJSON_IsArray(json_get(list, "gpus"))) {
        error_record(&error, STATUS_BAD_INPUT, "%s printed no list", argv[0]);
        cJSON_Delete(list);
        list = cJSON_CreateObject();
        cJSON_AddArrayToObject(list, "gpus");
        cJSON_AddStringToObject(list, "reason", error.message);
        cJSON_AddTrueToObject(list, "broken");
    }
    free(output.data);
    free(argv[0]);
    return list;
}
