/* A message between ranks, and the device assignment that follows from a host's description. */
#include "coordinator/sweep/assignment.h"
#include "tests/fuzz/fuzz.h"

enum {
    RANKS = 3
};

/* Real CPU lists come from hwloc, which allocates a bit for every CPU up to the highest. */
static bool is_small_cpu_list(const char *list) {
    for (const char *at = list; *at; at++)
        if (!strchr("0123456789,-", *at) || strspn(at, "0123456789") > 4 ||
            (*at == '-' && (at == list || at[-1] < '0')))
            return false;
    return true;
}

static bool has_small_cpu_lists(const struct host_info *info) {
    bool small = true;
    for (size_t i = 0; i < info->core_cpus.count; i++)
        small = small && is_small_cpu_list(info->core_cpus.at[i]);
    for (size_t i = 0; i < info->gpus.count; i++)
        small = small && is_small_cpu_list(info->gpus.at[i]->local_cpus);
    return small;
}

/* Several ranks send the same description, with our version so that it gets past that check. */
static void assign(const uint8_t *bytes, size_t length) {
    struct assignment assignment = {0};
    struct error error = {0};
    for (int rank = 0; rank < RANKS; rank++) {
        struct host_info *info = message_decode((const char *)bytes, length, rank).host_info;
        record_set_text(&info->version, MESSAGE_VERSION);
        vec_push(&assignment.ranks, (struct rank_info){.info = info});
    }
    bool ok = assignment_make(&assignment, "run", &error);
    fuzz_require_reason(ok, &error);
    for (size_t i = 0; ok && i < assignment.classes.count; i++) {
        assignment_runtime(&assignment, i, "onnx-cpu");
        fuzz_require(assignment.classes.at[i].ranks.count, "a class has a member");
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
    struct message message = message_decode((const char *)bytes, length, 0);
    enum message_type type = message.type;
    size_t points = type == MESSAGE_RESULT ? message.result->points.count : 0;
    if (type == MESSAGE_HOST_INFO && has_small_cpu_lists(message.host_info))
        assign(bytes, length);
    char *text = message_encode(message);
    message = message_decode(text, strlen(text), 0);
    fuzz_require(message.type == type && (!points || message.result->points.count == points),
                 "a message that was accepted can be sent on");
    message_free(&message);
    free(text);
    return 0;
}
