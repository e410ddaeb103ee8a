#include "worker/probes/gpu/gpu.h"

#include <dlfcn.h>
#include <stdio.h>

#include "common/util/memory.h"

/* From driver_types.h. */
enum {
    ERROR_MEMORY_ALLOCATION = 2,
    COPY_HOST_TO_DEVICE = 1,
    COPY_DEVICE_TO_HOST = 2,
    ATTRIBUTE_L2_SIZE = 38,
    ATTRIBUTE_CAPABILITY_MAJOR = 75,
    UUID_BYTES = 16,
};

static bool succeeded(const struct card *card, int code, const char *call, struct reply *reply) {
    if (code == 0)
        return true;
    reply_record(reply, code == ERROR_MEMORY_ALLOCATION ? REPLY_OOM : REPLY_FAILED, "cuda%s: %s",
                 call, card->GetErrorString(code));
    return false;
}

#define CALL(card, reply, name, ...) succeeded(card, (card)->name(__VA_ARGS__), #name, reply)

static bool bind(void *library, const char *name, void *function, struct reply *reply) {
    void *symbol = dlsym(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol || reply_failed(reply, "this CUDA is too old: it lacks %s", name);
}

/* An id is GPU- or MIG- and then the UUID. */
static bool is_id_of(const char *id, const unsigned char *uuid) {
    char text[2 * UUID_BYTES + 6], *end = text;
    for (int i = 0; i < UUID_BYTES; i++)
        end +=
            sprintf(end, i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x", uuid[i]);
    return text_ends_with(id, text);
}

bool card_find(struct card *card, const char *id, struct reply *reply) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!driver)
        return reply_failed(reply, "the CUDA driver does not load: %s", dlerror());
    int (*init)(unsigned), (*get)(int *, int), (*get_uuid)(void *, int);
    if (!bind(driver, "cuInit", &init, reply) || !bind(driver, "cuDeviceGet", &get, reply) ||
        !bind(driver, "cuDeviceGetUuid_v2", &get_uuid, reply))
        return false;
    int code = init(0), device;
    if (code != 0)
        return reply_failed(reply, "the CUDA driver does not start: cuInit gave error %d", code);
    unsigned char uuid[UUID_BYTES];
    for (card->ordinal = 0; get(&device, card->ordinal) == 0; card->ordinal++)
        if (get_uuid(uuid, device) == 0 && is_id_of(id, uuid))
            return true;
    return reply_failed(reply,
                        "the probe cannot see %s; check CUDA_VISIBLE_DEVICES and the launcher", id);
}

/* One that is loaded already is the provider's, and so suits the driver. */
static void *open_runtime(struct reply *reply) {
    static const char *const names[] = {"libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0",
                                        "libcudart.so"};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        void *library =
            dlopen(names[i % COUNT_OF(names)], RTLD_NOW | (i < COUNT_OF(names) ? RTLD_NOLOAD : 0));
        if (library)
            return library;
    }
    reply_record(reply, REPLY_FAILED,
                 "libcudart.so was not found; put its folder in LD_LIBRARY_PATH");
    return NULL;
}

static bool bind_runtime(struct card *card, struct reply *reply) {
#define BOUND(name, ...) &&bind(library, "cuda" #name, &card->name, reply)
    void *library = open_runtime(reply);
    return library CARD_CALLS(BOUND) BOUND(GetErrorString, int);
}

static bool make_flusher(struct card *card, struct reply *reply) {
    int l2_bytes;
    if (!CALL(card, reply, DeviceGetAttribute, &l2_bytes, ATTRIBUTE_L2_SIZE, card->ordinal))
        return false;
    card->flusher_bytes = 2 * (size_t)l2_bytes; /* replacement is not strictly by age */
    return card_allocate(card, false, card->flusher_bytes, &card->flusher, reply);
}

bool card_open(struct card *card, bool flush_l2, struct reply *reply) {
    int version;
    if (!bind_runtime(card, reply) || !CALL(card, reply, SetDevice, card->ordinal) ||
        !CALL(card, reply, RuntimeGetVersion, &version))
        return false;
    reply_version(reply, "cuda", "%d.%d", version / 1000, version % 1000 / 10);
    return CALL(card, reply, DeviceGetAttribute, &card->capability, ATTRIBUTE_CAPABILITY_MAJOR,
                card->ordinal) &&
           CALL(card, reply, StreamCreate, &card->stream) &&
           CALL(card, reply, EventCreate, &card->started) &&
           CALL(card, reply, EventCreate, &card->ended) && (!flush_l2 || make_flusher(card, reply));
}

void card_close(struct card *card) {
    card_free(card, false, card->flusher);
    if (card->ended)
        card->EventDestroy(card->ended);
    if (card->started)
        card->EventDestroy(card->started);
    if (card->stream)
        card->StreamDestroy(card->stream);
}

bool card_allocate(const struct card *card, bool pinned, size_t bytes, void **block,
                   struct reply *reply) {
    if (bytes > PTRDIFF_MAX)
        return reply_oom(reply, "the batch is larger than any memory");
    bytes += bytes == 0; /* an empty tensor needs an address too */
    return pinned ? CALL(card, reply, MallocHost, block, bytes)
                  : CALL(card, reply, Malloc, block, bytes);
}

void card_free(const struct card *card, bool pinned, void *block) {
    if (block)
        (pinned ? card->FreeHost : card->Free)(block);
}

bool card_upload(const struct card *card, void *to, const void *from, size_t bytes,
                 struct reply *reply) {
    return CALL(card, reply, MemcpyAsync, to, from, bytes, COPY_HOST_TO_DEVICE, card->stream);
}

bool card_download(const struct card *card, void *to, const void *from, size_t bytes,
                   struct reply *reply) {
    return CALL(card, reply, MemcpyAsync, to, from, bytes, COPY_DEVICE_TO_HOST, card->stream);
}

bool card_wait(const struct card *card, struct reply *reply) {
    return succeeded(card, card->DeviceSynchronize(), "DeviceSynchronize", reply);
}

bool card_begin_sample(const struct card *card, struct reply *reply) {
    if (card->flusher &&
        (!CALL(card, reply, MemsetAsync, card->flusher, 0, card->flusher_bytes, card->stream) ||
         !card_wait(card, reply)))
        return false;
    return CALL(card, reply, EventRecord, card->started, card->stream);
}

bool card_end_sample(const struct card *card, struct reply *reply) {
    return CALL(card, reply, EventRecord, card->ended, card->stream) && card_wait(card, reply);
}

bool card_sample_ms(const struct card *card, double *ms, struct reply *reply) {
    float elapsed = 0;
    bool ok = CALL(card, reply, EventElapsedTime, &elapsed, card->started, card->ended);
    *ms = elapsed;
    return ok;
}

bool card_report_memory(const struct card *card, struct reply *reply) {
    size_t available, total;
    if (!CALL(card, reply, MemGetInfo, &available, &total))
        return false;
    reply_number(reply, "memory_bytes", (double)(total - available));
    return true;
}
