#include "worker/probes/kit/probe.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "common/util/file.h"
#include "common/util/memory.h"
#include "worker/probes/kit/host_memory.h"
#include "worker/probes/kit/size.h"

enum {
    INHERITED_SOCKET = 3,
    PROTOCOL = 1,
    MAX_SAMPLES = 10000000 /* in one `run` */
};

struct server {
    const struct probe_backend *const *backends;
    void *state;         /* large enough for any of the backends */
    cJSON *load_request; /* `load` points into it */
    struct probe_load load;
    bool on_cpu, loaded;
    size_t batch; /* 0 unless prepared */
    bool ran;     /* since the last `prepare` */
};

static void *state_of(struct server *server) {
    if (!server->state) {
        size_t size = 1;
        for (const struct probe_backend *const *backend = server->backends; *backend; backend++)
            if ((*backend)->state_size > size)
                size = (*backend)->state_size;
        server->state = memory_new(1, size);
    }
    return server->state;
}

/* The request need not name a backend, since all of a probe's backends make one kind of id. */
static bool serve_gang_id(struct server *server, const cJSON *request, struct reply *reply) {
    const char *name = json_text(request, "backend", NULL);
    for (const struct probe_backend *const *backend = server->backends; *backend; backend++)
        if ((*backend)->gang_id && (!name || text_equal(name, (*backend)->name)))
            return (*backend)->gang_id(state_of(server), reply);
    return reply_unsupported(reply, "this probe's gangs need no id");
}

static int read_int(const cJSON *object, const char *key, int min) {
    int64_t value = json_integer(object, key, min);
    return value < min || value > INT_MAX ? min : (int)value;
}

static struct probe_load read_load(const cJSON *request, const struct probe_backend *backend) {
    const cJSON *model = json_get(request, "model"), *options = json_get(model, "options");
    const cJSON *device = json_get(request, "device"), *gang = json_get(request, "gang");
    int gang_size = read_int(gang, "size", 1);
    return (struct probe_load){
        .backend = backend,
        .model = model,
        .options = options,
        .transfers = json_flag(options, "transfers", false),
        .flush_l2 = json_flag(options, "flush_l2", false),
        .tensor_parallel = gang_size > 1 && text_equal(json_text(model, "parallel", ""), "tensor"),
        .device_id = json_text(device, "id", ""),
        .device_class = json_text(device, "class", ""),
        .cache_dir = json_text(request, "cache_dir", "."),
        .conversions_dir =
            json_text(request, "conversions_dir", json_text(request, "cache_dir", ".")),
        .run_id = json_text(request, "run", ""),
        .threads = read_int(device, "threads", 1),
        .gang_size = gang_size,
        .gang_index = read_int(gang, "index", 0),
        .gang_id = json_text(gang, "id", NULL),
    };
}

/* The sweep asks which GPU backends are installed, but not in a model's own Python or container.
 * There, one that is missing is `unsupported`, so that a default sweep passes it by as well. */
static void explain_missing(const struct server *server, struct reply *reply) {
    const char *install = json_text(reply->fields, "install", NULL);
    if (!install)
        return;
    error_append(&reply->error, "; %s", install);
    if (!server->on_cpu && (json_get(server->load.options, "python") ||
                            cJSON_GetArraySize(json_get(server->load.model, "launcher"))))
        reply->failure = REPLY_UNSUPPORTED;
}

static bool serve_load(struct server *server, const cJSON *request, struct reply *reply) {
    if (server->load_request)
        return reply_failed(reply, "a probe serves one load");
    if (json_integer(request, "protocol", PROTOCOL) != PROTOCOL)
        return reply_unsupported(reply, "this probe speaks protocol %d", PROTOCOL);
    const char *name = json_text(request, "backend", "");
    const struct probe_backend *const *found = server->backends;
    while (*found && !text_equal(name, (*found)->name))
        found++;
    const struct probe_backend *backend = *found;
    if (!backend)
        return reply_unsupported(reply, "this probe has no backend \"%s\"", name);
    server->load_request = cJSON_Duplicate(request, true);
    server->load = read_load(server->load_request, backend);
    const cJSON *device = json_get(request, "device");
    server->on_cpu = text_equal(json_text(device, "kind", "cpu"), "cpu");
    void *state = state_of(server);
    server->loaded = backend->describe(backend, reply) &&
                     (!backend->start || backend->start(state, &server->load, reply)) &&
                     host_memory_limit(json_integer(device, "memory_limit_bytes", 0), reply) &&
                     backend->load(state, &server->load, reply);
    if (!server->loaded)
        explain_missing(server, reply);
    return server->loaded;
}

static bool serve_prepare(struct server *server, const cJSON *request, struct reply *reply) {
    if (!server->loaded)
        return reply_failed(reply, "prepare needs a loaded model");
    server->batch = 0;
    server->ran = false;
    size_t batch;
    if (!size_read(json_get(request, "batch"), "batch", &batch, reply) ||
        !server->load.backend->prepare(server->state, batch, reply))
        return false;
    if (server->on_cpu)
        host_memory_reset_peak();
    server->batch = batch;
    return true;
}

static bool take_samples(const struct probe_backend *backend, void *state, size_t count,
                         double *host_ms, double *device_ms, struct reply *reply) {
    bool (*const infer)(void *, struct reply *) = backend->infer;
    for (size_t i = 0; i < count; i++) {
        if (backend->before_sample && !backend->before_sample(state, reply))
            return false;
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        bool ok = infer(state, reply);
        clock_gettime(CLOCK_MONOTONIC, &end);
        if (!ok || (backend->device_ms && !backend->device_ms(state, &device_ms[i], reply)))
            return false;
        double ns = (double)(end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec);
        host_ms[i] = fmax(ns, 1) / 1e6; /* a coarse clock must not give an infinite throughput */
    }
    return true;
}

static bool check_outputs(struct server *server, struct reply *reply) {
    const struct probe_backend *backend = server->load.backend;
    const size_t positions[] = {0, server->batch / 2, server->batch - 1};
    for (size_t i = 0; backend->check && i < COUNT_OF(positions); i++) {
        size_t item = item_order_at(NULL, positions[i], server->batch, GENERATOR_ITEMS);
        struct output found;
        if (!backend->output(server->state, positions[i], &found, reply))
            return false;
        if (!backend->check(server->state, item, &found, reply))
            return error_wrap(&reply->error, "row %zu", positions[i]);
    }
    return true;
}

static bool serve_run(struct server *server, const cJSON *request, struct reply *reply) {
    if (!server->batch)
        return reply_failed(reply, "run needs a prepared batch");
    size_t count;
    if (!size_read(json_get(request, "count"), "count", &count, reply))
        return false;
    if (count > MAX_SAMPLES)
        return reply_failed(reply, "count must be at most %d", MAX_SAMPLES);
    const struct probe_backend *backend = server->load.backend;
    double *ms = size_allocate(2 * count * sizeof *ms, reply);
    bool ok = ms && (!backend->before_run || backend->before_run(server->state, reply)) &&
              take_samples(backend, server->state, count, ms, ms + count, reply) &&
              (!backend->after_run || backend->after_run(server->state, reply)) &&
              (server->ran || check_outputs(server, reply)) &&
              reply_numbers(reply, "latencies_ms", ms, count) &&
              (!backend->device_ms || reply_numbers(reply, "device_ms", ms + count, count));
    free(ms);
    if (ok && server->on_cpu && !json_get(reply->fields, "memory_bytes"))
        host_memory_report_peak(reply);
    server->ran = ok;
    return ok;
}

static bool add_output(struct server *server, const char *key, size_t position,
                       struct reply *reply) {
    struct output output;
    return server->load.backend->output(server->state, position, &output, reply) &&
           reply_numbers(reply, key, output.at, output.count);
}

static bool serve_output(struct server *server, const cJSON *request, struct reply *reply) {
    (void)request;
    if (!server->ran)
        return reply_failed(reply, "output needs a run");
    if (!server->load.backend->output)
        return reply_unsupported(reply, "this backend gives no output");
    return add_output(server, "first", 0, reply) &&
           add_output(server, "last", server->batch - 1, reply);
}

static bool serve_infer(struct server *server, const cJSON *request, struct reply *reply) {
    if (!server->batch)
        return reply_failed(reply, "infer needs a prepared batch");
    if (!server->load.backend->infer_items)
        return reply_unsupported(reply, "this backend offers no check_items");
    struct item_order order;
    server->ran = item_order_read(request, &order, reply) &&
                  server->load.backend->infer_items(server->state, &order, reply);
    return server->ran;
}

static bool serve_values(struct server *server, const cJSON *request, struct reply *reply) {
    if (!server->ran || !server->load.backend->values)
        return reply_failed(reply, "values needs an infer");
    VEC(double) values = {0};
    const cJSON *index;
    cJSON_ArrayForEach (index, json_get(request, "indices"))
        vec_push(&values, cJSON_GetNumberValue(index));
    bool ok = server->load.backend->values(server->state, (size_t)read_int(request, "output", 0),
                                           values.at, values.count, reply);
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; ok && i < values.count; i++)
        cJSON_AddItemToArray(list, isinf(values.at[i])
                                       ? cJSON_CreateString(values.at[i] > 0 ? "inf" : "-inf")
                                       : cJSON_CreateNumber(values.at[i]));
    reply_set(reply, "values", list);
    free(values.at);
    return ok;
}

static bool dispatch(struct server *server, const cJSON *request, struct reply *reply) {
    static const struct {
        const char *op;
        bool (*serve)(struct server *server, const cJSON *request, struct reply *reply);
    } ops[] = {{"run", serve_run},        {"prepare", serve_prepare}, {"output", serve_output},
               {"infer", serve_infer},    {"values", serve_values},   {"load", serve_load},
               {"gang_id", serve_gang_id}};
    if (!cJSON_IsObject(request))
        return reply_failed(reply, "a request is one JSON object on a line");
    const char *op = json_text(request, "op", "");
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        if (text_equal(op, ops[i].op))
            return ops[i].serve(server, request, reply);
    return reply_unsupported(reply, "unknown op \"%s\"", op);
}

/* Frees the JSON. */
static bool write_line(int fd, cJSON *json) {
    char *line = json_print(json);
    size_t length = strlen(line);
    line[length] = '\n';
    bool ok = file_write_all(fd, line, length + 1);
    free(line);
    cJSON_Delete(json);
    return ok;
}

static int describe(const struct probe_backend *const *backends) {
    cJSON *all = cJSON_CreateObject(), *entries = cJSON_AddObjectToObject(all, "backends");
    for (; *backends; backends++) {
        struct reply reply = {0};
        const struct probe_backend *backend = *backends;
        bool available = backend->describe(backend, &reply) &&
                         (!backend->inspect || backend->inspect(backend, &reply));
        cJSON *entry = reply.fields ? reply.fields : cJSON_CreateObject();
        json_set(entries, backend->name, entry);
        cJSON_AddBoolToObject(entry, "available", available);
        if (!available)
            cJSON_AddStringToObject(entry, "reason", reply.error.message);
    }
    return write_line(STDOUT_FILENO, all) ? STATUS_DONE : STATUS_CANNOT_WRITE;
}

/* Returns -1 if there is no worker. */
static int connect_worker(void) {
    struct stat status;
    if (fstat(INHERITED_SOCKET, &status) == 0 && S_ISSOCK(status.st_mode)) {
        fcntl(INHERITED_SOCKET, F_SETFD, FD_CLOEXEC);
        return INHERITED_SOCKET;
    }
    const char *path = getenv("BATCHSWEEP_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path || strlen(path) >= sizeof address.sun_path)
        return -1;
    memcpy(address.sun_path, path, strlen(path) + 1);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static void serve(FILE *worker, const struct probe_backend *const *backends) {
    struct server server = {.backends = backends};
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    while ((length = getline(&line, &capacity, worker)) > 0) {
        cJSON *request = cJSON_ParseWithLength(line, (size_t)length);
        struct reply reply = {0};
        bool ok = dispatch(&server, request, &reply);
        cJSON_Delete(request);
        if (!write_line(fileno(worker), reply_take(&reply, ok)))
            break;
    }
    free(line);
    if (server.load.backend && server.load.backend->unload)
        server.load.backend->unload(server.state);
    free(server.state);
    cJSON_Delete(server.load_request);
}

int probe_main(int argc, char **argv, const struct probe_backend *const *backends) {
    if (argc == 2 && text_equal(argv[1], "--describe"))
        return describe(backends);
    int fd = argc == 1 ? connect_worker() : -1;
    FILE *worker = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!worker) {
        fprintf(stderr,
                "%s is started by batchsweep, with a socket at descriptor 3 or at the path in "
                "BATCHSWEEP_SOCKET. Its only option is --describe.\n",
                argv[0]);
        return STATUS_BAD_INPUT;
    }
    signal(SIGPIPE, SIG_IGN);
    serve(worker, backends);
    fclose(worker);
    return STATUS_DONE;
}
