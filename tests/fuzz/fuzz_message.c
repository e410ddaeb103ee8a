/* A message between ranks, and the task, points or hello that it carries. */
#include "common/mpi/message.h"
#include "common/mpi/task.h"
#include "coordinator/sweep/assignment.h"
#include "tests/fuzz/fuzz.h"

enum {
    RANKS = 3
};

static void read_task(const cJSON *body) {
    struct error error = {0};
    struct task *task = task_from_json(json_get(body, "task"), &error);
    fuzz_require_reason(task, &error);
    record_free(&task_type, task);
}

static void read_point(const cJSON *json) {
    struct error error = {0};
    struct point *point = record_from_json(&point_type, json, &error);
    fuzz_require_reason(point, &error);
    if (!point)
        return;
    cJSON *stored = record_to_json(&point_type, point);
    char *text = json_print(stored);
    cJSON *parsed = message_decode(text, strlen(text));
    struct point *again = record_from_json(&point_type, parsed, &error);
    fuzz_require(again, "a point that was accepted can be sent on");
    record_free(&point_type, again);
    cJSON_Delete(parsed);
    free(text);
    cJSON_Delete(stored);
    record_free(&point_type, point);
}

/* Several ranks send the same hello, in this version so that it gets past that check. */
static void read_hello(cJSON *body) {
    struct assignment assignment = {0};
    struct error error = {0};
    json_set(body, "version", cJSON_CreateString(BATCHSWEEP_VERSION));
    for (int rank = 0; rank < RANKS; rank++)
        vec_push(&assignment.ranks, (struct rank_info){.hello = cJSON_Duplicate(body, true)});
    bool ok = assignment_make(&assignment, "run", &error);
    fuzz_require_reason(ok, &error);
    for (size_t i = 0; ok && i < assignment.classes.count; i++) {
        assignment_backend(&assignment, i, "onnx-cpu");
        fuzz_require(assignment_driver(&assignment, i), "a class has a member");
    }
    for (size_t rank = 0; rank < assignment.ranks.count; rank++) {
        struct device *device = assignment.ranks.at[rank].device;
        fuzz_require(!ok || device->state != DEVICE_WORKING || device->threads > 0,
                     "a worker has a thread");
        record_free(&device_type, device);
    }
    assignment_free(&assignment);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    cJSON *body = message_decode((const char *)bytes, length);
    const cJSON *points = json_get(body, "points"), *point;
    fuzz_require(cJSON_IsObject(body), "a message is an object");
    if (message_type(body) == MESSAGE_TASK)
        read_task(body);
    cJSON_ArrayForEach (point, points)
        read_point(point);
    if (message_type(body) == MESSAGE_HELLO)
        read_hello(body);
    cJSON_Delete(body);
    return 0;
}
