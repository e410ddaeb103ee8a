#include "worker/probes/onnx/conversion.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/util/child.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "worker/probes/onnx/options.h"
#include "worker/probes/onnx/runtime.h"

enum {
    DEFAULT_LOAD_TIMEOUT_S = 1800,
    MAX_CALIBRATION_ITEMS = 256,
    MAX_CALIBRATION_BYTES = 256 << 20,
    CHUNK_ELEMENTS = 4096,
};

/* The converter stops before the worker's watchdog would, so that it can tell those who wait. */
static const double SHARE_OF_TIMEOUT = 0.9;

struct conversion conversion_start(const struct probe_load *load) {
    double timeout_s = json_number(load->model, "load_timeout_s", DEFAULT_LOAD_TIMEOUT_S);
    return (struct conversion){load, clock_now() + SHARE_OF_TIMEOUT * timeout_s,
                               cJSON_CreateArray()};
}

static cJSON *new_request(const struct conversion *conversion, const char *step) {
    const struct probe_load *load = conversion->load;
    cJSON *request = cJSON_CreateObject(), *model = cJSON_Duplicate(load->model, true);
    options_remove_own(json_get(model, "options"));
    json_set(request, "model", model);
    cJSON_AddStringToObject(request, "step", step);
    cJSON_AddStringToObject(request, "folder", load->conversions_dir);
    cJSON_AddStringToObject(request, "run", load->run_id);
    cJSON_AddNumberToObject(request, "threads", load->threads);
    cJSON_AddNumberToObject(request, "seconds", conversion->deadline - clock_now());
    cJSON_AddBoolToObject(request, "on_gpu",
                          ((const struct provider *)load->backend->variant)->on_gpu);
    return request;
}

/* A line of JSON, and then the elements of each input at that batch size, unless it is 0. */
static bool write_request(int fd, const cJSON *request, const struct input_list *inputs,
                          size_t batch) {
    char *line = json_print(request);
    bool ok = file_write_all(fd, line, strlen(line)) && file_write_all(fd, "\n", 1);
    free(line);
    for (size_t i = 0; batch && i < inputs->count; i++) {
        struct input_tensor tensor = input_tensor(inputs, i, batch);
        for (size_t first = 0; ok && first < tensor.elements; first += CHUNK_ELEMENTS) {
            double chunk[CHUNK_ELEMENTS];
            size_t count =
                tensor.elements - first < CHUNK_ELEMENTS ? tensor.elements - first : CHUNK_ELEMENTS;
            input_fill(&tensor, first, count, chunk);
            ok = file_write_all(fd, chunk, count * element_size(tensor.input->element));
        }
    }
    return ok && lseek(fd, 0, SEEK_SET) == 0;
}

void conversion_warn(const cJSON *answer, struct reply *reply) {
    if (json_text(answer, "warning", NULL))
        reply_text(reply, "warning", json_text(answer, "warning", ""));
}

static bool take_answer(const cJSON *answer, struct reply *reply) {
    const char *message = json_text(answer, "message", "the converter gave no answer");
    if (text_equal(json_text(answer, "error", ""), "unsupported"))
        return reply_unsupported(reply, "%s", message);
    if (!json_flag(answer, "ok", false))
        return reply_failed(reply, "%s", message);
    const cJSON *version;
    cJSON_ArrayForEach (version, json_get(answer, "versions"))
        reply_version(reply, version->string, "%s", version->valuestring);
    conversion_warn(answer, reply);
    return true;
}

/* Frees the request. The converter reads it from a descriptor that it inherits. */
static const cJSON *convert(struct conversion *conversion, cJSON *request,
                            const struct input_list *inputs, size_t batch, struct reply *reply) {
    int fd = memfd_create("conversion", 0);
    struct strings words = {0};
    struct text output = {0};
    strings_take(&words, child_python());
    strings_take(&words, path_installed("batchsweep/python/probe.py"));
    strings_add(&words, "--convert");
    strings_take(&words, text_format("%d", fd));
    bool ok = (fd >= 0 && write_request(fd, request, inputs, batch)) ||
              reply_failed(reply, "cannot pass the model to the converter: %s", strerror(errno));
    ok = ok &&
         (child_capture(words.at, INFINITY, &output, &reply->error) ||
          error_wrap(&reply->error, "converting a model needs Python, as in BATCHSWEEP_PYTHON"));
    cJSON *answer = ok ? json_parse_last_line(output.data) : NULL;
    if (output.data)
        fputs(output.data, stderr); /* the probe's log */
    if (answer)
        cJSON_AddItemToArray(conversion->answers, answer);
    if (fd >= 0)
        close(fd);
    free(output.data);
    strings_free(&words);
    cJSON_Delete(request);
    return ok && take_answer(answer, reply) ? answer : NULL;
}

const cJSON *conversion_read_source(struct conversion *conversion, struct reply *reply) {
    const char *step = json_get(conversion->load->model, "onnx") ? "inputs" : "export";
    return convert(conversion, new_request(conversion, step), NULL, 0, reply);
}

/* How many items to calibrate on, in whole batches; 0 for none. Generated values, and a function's
 * sample, which is often noise, would give ranges that real data does not have. */
static size_t calibration_items(const cJSON *entry, const struct model_inputs *inputs) {
    const struct input_list *list = &inputs->list;
    if (!json_get(entry, "inputs") && !json_get(json_get(entry, "source"), "inputs"))
        return 0;
    double item_bytes = 1;
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i].element == ELEMENT_STRING)
            return 0;
        item_bytes += (double)input_tensor(list, i, 1).bytes;
    }
    double items = fmin((double)(list->items - list->check_items),
                        fmin(MAX_CALIBRATION_ITEMS, MAX_CALIBRATION_BYTES / item_bytes));
    double batch = fmax((double)inputs->plan.fixed_batch, 1);
    return (size_t)(ceil(items / batch) * batch);
}

const char *conversion_change_precision(struct conversion *conversion, const char *path,
                                        const char *dtype, const struct model_inputs *inputs,
                                        struct reply *reply) {
    cJSON *request = new_request(conversion, dtype);
    size_t items =
        text_equal(dtype, "int8") ? calibration_items(conversion->load->model, inputs) : 0;
    cJSON_AddStringToObject(request, "file", path);
    cJSON_AddNumberToObject(request, "items", (double)items);
    cJSON_AddNumberToObject(request, "fixed_batch", (double)inputs->plan.fixed_batch);
    for (size_t i = 0; items && i < inputs->list.count; i++) {
        struct input_tensor tensor = input_tensor(&inputs->list, i, items);
        cJSON *sample = cJSON_CreateObject(), *shape = cJSON_AddArrayToObject(sample, "shape");
        cJSON_AddStringToObject(sample, "name", tensor.input->declared->name);
        cJSON_AddNumberToObject(sample, "type", tensor.input->declared->type);
        if (tensor.input->batch_axis != PLAN_NO_AXIS)
            cJSON_AddNumberToObject(sample, "axis", tensor.input->batch_axis);
        for (size_t axis = 0; axis < tensor.input->rank; axis++)
            cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)tensor.dims[axis]));
        json_append(request, "samples", sample);
    }
    return json_text(convert(conversion, request, &inputs->list, items, reply), "file", NULL);
}

void conversion_free(struct conversion *conversion) {
    cJSON_Delete(conversion->answers);
}
