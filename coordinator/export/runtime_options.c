/* The names are those that src/onnxruntime.cc of Triton's onnxruntime_backend reads. */
#include "coordinator/export/runtime_options.h"

#include <inttypes.h>

#include "common/records/backend.h"
#include "common/util/file.h"

/* Triton renames these options of TensorRT, keeps those below, and refuses any other. */
static const char *const tensorrt_keys[][2] = {
    {"trt_max_workspace_size", "max_workspace_size_bytes"},
    {"trt_int8_calibration_table_name", "int8_calibration_table_name"},
    {"trt_int8_use_native_calibration_table", "int8_use_native_calibration_table"},
};
static const char tensorrt_kept_keys[] =
    " trt_max_partition_iterations trt_min_subgraph_size trt_dla_enable trt_dla_core"
    " trt_engine_cache_prefix trt_dump_subgraphs trt_force_sequential_engine_build"
    " trt_context_memory_sharing_enable trt_layer_norm_fp32_fallback trt_timing_cache_enable"
    " trt_timing_cache_path trt_force_timing_cache trt_detailed_build_log"
    " trt_build_heuristics_enable trt_sparsity_enable trt_builder_optimization_level"
    " trt_auxiliary_streams trt_tactic_sources trt_extra_plugin_lib_paths trt_profile_min_shapes"
    " trt_profile_max_shapes trt_profile_opt_shapes trt_cuda_graph_enable"
    " trt_dump_ep_context_model trt_ep_context_file_path trt_ep_context_embed_mode ";

/* Triton takes these from the model's parameters, and overwrites what the accelerator says. Some
 * are numbered there, in the order of their words. */
static const struct {
    const char *key, *words[3];
} cuda_parameters[] = {
    {"cudnn_conv_algo_search", {"EXHAUSTIVE", "HEURISTIC", "DEFAULT"}},
    {"arena_extend_strategy", {"kNextPowerOfTwo", "kSameAsRequested"}},
    {"gpu_mem_limit", {0}},
    {"do_copy_in_default_stream", {0}},
};

/* Each is an object of strings. */
struct translation {
    struct deployment *deployment;
    const cJSON *options;
    cJSON *parameters, *tensorrt, *cuda;
};

/* As the probe passed it to ONNX Runtime. */
static void put(cJSON *to, const char *key, const cJSON *value) {
    char *text = cJSON_IsString(value)    ? text_copy(value->valuestring)
                 : cJSON_IsBool(value)    ? text_copy(cJSON_IsTrue(value) ? "1" : "0")
                 : json_is_integer(value) ? text_format("%.0f", value->valuedouble)
                                          : json_print(value);
    json_set(to, key, cJSON_CreateString(text));
    free(text);
}

static void put_number(cJSON *to, const char *key, int64_t number) {
    put(to, key, &(cJSON){.type = cJSON_Number, .valuedouble = (double)number});
}

static void leave_out(const struct translation *translation, const char *section,
                      const cJSON *option) {
    deployment_note(translation->deployment,
                    "It was measured with options.%s.%s, which Triton has no setting for.", section,
                    option->string);
}

/* The members of a section of the options. */
static const cJSON *first_of(const struct translation *translation, const char *section) {
    const cJSON *object = json_get(translation->options, section);
    return cJSON_IsObject(object) ? object->child : NULL;
}

/* Left to itself, ONNX Runtime would start a thread for each core of the host. */
static void translate_session(const struct translation *translation) {
    static const char *const switches[][2] = {{"enable_cpu_mem_arena", "enable_mem_arena"},
                                              {"enable_mem_pattern", "enable_mem_pattern"}};
    const cJSON *options = translation->options;
    cJSON *parameters = translation->parameters;
    int64_t threads = translation->deployment->model.rated->recommendation.best->point->threads;
    put_number(parameters, "intra_op_thread_count",
               json_integer(options, "intra_op_num_threads", threads));
    put_number(parameters, "inter_op_thread_count",
               json_integer(options, "inter_op_num_threads", threads));
    if (json_get(options, "execution_mode"))
        put_number(parameters, "execution_mode",
                   text_equal(json_text(options, "execution_mode", ""), "parallel"));
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (json_get(options, switches[i][0]))
            put(parameters, switches[i][1], json_get(options, switches[i][0]));
    for (const cJSON *entry = first_of(translation, "session"); entry; entry = entry->next)
        if (text_equal(entry->string, "session.use_device_allocator_for_initializers"))
            put(parameters, entry->string, entry);
        else
            leave_out(translation, "session", entry);
}

static void translate_cuda_option(const struct translation *translation, const cJSON *option) {
    for (size_t i = 0; i < COUNT_OF(cuda_parameters); i++) {
        if (!text_equal(option->string, cuda_parameters[i].key))
            continue;
        put(translation->parameters, option->string, option);
        const char *const *words = cuda_parameters[i].words;
        for (size_t j = 0; j < COUNT_OF(cuda_parameters[i].words) && words[j]; j++)
            if (cJSON_IsString(option) && text_equal(option->valuestring, words[j]))
                put_number(translation->parameters, option->string, (int64_t)j);
        return;
    }
    put(translation->cuda, option->string, option);
}

static void translate_cuda(const struct translation *translation, const char *dtype) {
    if (text_equal(dtype, "fp32"))
        put_number(translation->cuda, "use_tf32", 0);
    for (const cJSON *option = first_of(translation, "cuda"); option; option = option->next)
        translate_cuda_option(translation, option);
}

/* NULL if Triton does not know it. */
static const char *tensorrt_key(const char *key) {
    for (size_t i = 0; i < COUNT_OF(tensorrt_keys); i++)
        if (text_equal(key, tensorrt_keys[i][0]))
            return tensorrt_keys[i][1];
    char *word = text_format(" %s ", key);
    bool is_kept = !strchr(key, ' ') && strstr(tensorrt_kept_keys, word);
    free(word);
    return is_kept ? key : NULL;
}

static void translate_tensorrt(const struct translation *translation, const char *dtype) {
    struct deployment *deployment = translation->deployment;
    const char *mode = text_equal(dtype, "fp16")   ? "FP16"
                       : text_equal(dtype, "bf16") ? "BF16"
                       : text_equal(dtype, "int8") ? "INT8"
                                                   : "FP32";
    json_set(translation->tensorrt, "precision_mode", cJSON_CreateString(mode));
    for (const cJSON *option = first_of(translation, "tensorrt"); option; option = option->next)
        if (tensorrt_key(option->string))
            put(translation->tensorrt, tensorrt_key(option->string), option);
        else
            leave_out(translation, "tensorrt", option);
    if (text_equal(dtype, "fp32"))
        deployment_note(deployment, "It was measured without TF32. For the same outputs, start "
                                    "Triton with NVIDIA_TF32_OVERRIDE=0.");
    if (deployment->max_batch > 1 && !json_get(translation->tensorrt, "trt_profile_max_shapes"))
        deployment_note(deployment,
                        "TensorRT was measured with an engine for each batch size. In Triton it "
                        "builds one anew whenever the range of sizes grows, so send batches of 1 "
                        "and %" PRId64 " before serving.",
                        deployment->max_batch);
}

/* Without a choice, the probe falls back from "all" to "extended", and says so. */
static int graph_level(const struct curve *curve, const cJSON *options) {
    bool fell_back = strstr(curve->message, "Using graph_optimization_level \"extended\"");
    const char *level = json_text(options, "graph_optimization_level", fell_back ? "extended" : "");
    return text_equal(level, "basic")      ? -1
           : text_equal(level, "extended") ? 1
           : text_equal(level, "disable")  ? 2
                                           : 0;
}

static void write_parameters(struct pbtxt *out, const cJSON *parameters, bool of_model) {
    const cJSON *parameter;
    cJSON_ArrayForEach (parameter, parameters) {
        char *key = pbtxt_quote(parameter->string), *value = pbtxt_quote(parameter->valuestring);
        pbtxt_line(out,
                   of_model ? "parameters { key: %s value { string_value: %s } }"
                            : "parameters { key: %s value: %s }",
                   key, value);
        free(value);
        free(key);
    }
}

static void write_accelerator(struct pbtxt *out, const char *name, const cJSON *parameters) {
    if (!parameters->child)
        return;
    pbtxt_open(out, "gpu_execution_accelerator");
    pbtxt_string(out, "name", name);
    write_parameters(out, parameters, false);
    pbtxt_close(out);
}

static void write_optimization(const struct translation *translation, struct pbtxt *out) {
    int level = graph_level(translation->deployment->model.rated->curve, translation->options);
    bool accelerates = translation->tensorrt->child || translation->cuda->child;
    if (!level && !accelerates)
        return;
    pbtxt_open(out, "optimization");
    if (level)
        pbtxt_line(out, "graph { level: %d }", level);
    if (accelerates) {
        pbtxt_open(out, "execution_accelerators");
        write_accelerator(out, "tensorrt", translation->tensorrt);
        write_accelerator(out, "cuda", translation->cuda);
        pbtxt_close(out);
    }
    pbtxt_close(out);
}

static void write_custom_ops(const struct translation *translation, const struct results *results,
                             struct pbtxt *out) {
    const char *library = json_text(translation->options, "custom_ops_library", NULL);
    if (!library)
        return;
    const struct run *run =
        results_find(results, &run_type, translation->deployment->model.rated->curve->run);
    char *path = path_join(run ? run->folder : ".", library);
    pbtxt_open(out, "model_operations");
    pbtxt_string(out, "op_library_filename", path);
    pbtxt_close(out);
    deployment_note(translation->deployment,
                    "The server needs its custom operators at %s; they are not copied.", path);
    free(path);
}

void runtime_options_write(struct deployment *deployment, const struct results *results,
                           struct pbtxt *out) {
    const struct rated_curve *rated = deployment->model.rated;
    const struct backend *backend = backend_find(rated->curve->backend);
    const char *dtype = rated->attributes.precision->name;
    bool on_gpu = backend_runs_on(backend, DEVICE_GPU);
    struct translation translation = {deployment, json_get(deployment->model.settings, "options"),
                                      cJSON_CreateObject(), cJSON_CreateObject(),
                                      cJSON_CreateObject()};
    translate_session(&translation);
    if (on_gpu)
        translate_cuda(&translation, dtype);
    if (backend_reads_option(backend, "tensorrt"))
        translate_tensorrt(&translation, dtype);
    pbtxt_line(out, "instance_group { count: 1 kind: %s }", on_gpu ? "KIND_GPU" : "KIND_CPU");
    write_optimization(&translation, out);
    write_parameters(out, translation.parameters, true);
    write_custom_ops(&translation, results, out);
    cJSON_Delete(translation.parameters);
    cJSON_Delete(translation.tensorrt);
    cJSON_Delete(translation.cuda);
}
