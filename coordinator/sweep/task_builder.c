#include <ctype.h>
#include <math.h>

#include "common/mpi/task.h"
#include "common/util/file.h"
#include "coordinator/sweep/state.h"

/* A limit above this says "as far as it goes", and not that the largest size is expected to run. */
enum {
    MEANT_MAX_BATCH = 1 << 16
};

static bool is_linked(const struct curve_plan *planned) {
    cJSON *variant = cJSON_Parse(planned->curve->variant);
    bool tensor = text_equal(json_text(variant, "parallel", ""), "tensor");
    cJSON_Delete(variant);
    return tensor || planned->model->kind == MODEL_ALLREDUCE;
}

int64_t task_builder_min_batch(const struct curve_plan *planned) {
    return planned->curve->gpus == 1 || is_linked(planned) ? 1 : planned->curve->gpus;
}

static int64_t smallest_batch(const struct search_settings *search) {
    for (size_t i = 0; i < search->batch_size_count; i++)
        if (search->batch_sizes[i] >= search->min_batch)
            return search->batch_sizes[i];
    return search->min_batch;
}

struct curve_settings task_builder_settings(const struct sweep *sweep, struct curve_plan *planned) {
    const struct spec_model *model = planned->model;
    struct search_settings search = {
        .choice = model->search,
        .batch_sizes = model->batch_sizes.at,
        .batch_size_count = model->batch_sizes.count,
        .min_batch = task_builder_min_batch(planned),
        .max_batch = model->max_batch_size,
        .latency_budget_ms = model->latency_budget_ms,
        .on_gpu = sweep->assignment.classes.at[planned->device_class].kind == DEVICE_GPU,
        .follows_goals = text_equal(model->measure.schema->name, "auto")};
    planned->only_batch = planned->curve->fixed_batch;
    if (sweep->options->smoke || planned->need == NEED_VERIFYING) {
        search.choice = (struct strategy_choice){.schema = strategy_find(search_schema_at, "all")};
        planned->only_batch = planned->only_batch ? planned->only_batch : smallest_batch(&search);
    }
    if (planned->only_batch) {
        search.batch_sizes = &planned->only_batch;
        search.batch_size_count = 1;
        search.max_batch = planned->only_batch;
    }
    return (struct curve_settings){.search = search,
                                   .device_class = planned->device_class,
                                   .worker = planned->worker,
                                   .gang = (size_t)planned->curve->gpus,
                                   .large_first = model->batch_sizes.count ||
                                                  model->max_batch_size <= MEANT_MAX_BATCH,
                                   .owner = planned};
}

static void add_for_file_name(struct text *path, const char *name) {
    for (size_t i = 0; name[i] && i < 64; i++) {
        bool plain = isalnum((unsigned char)name[i]) || (i > 0 && strchr("-_", name[i]));
        text_add_bytes(path, plain ? &name[i] : "_", 1);
    }
}

static void set_paths(const struct sweep *sweep, const struct curve *curve, struct task *task) {
    struct text log = {0};
    text_addf(&log, "%s/", sweep->options->log_dir);
    add_for_file_name(&log, curve->model);
    text_add(&log, ".");
    add_for_file_name(&log, curve->backend);
    record_set_textf(&task->log, "%s.%.6s", log.data, curve->id);
    record_set_textf(&task->cache_dir, "%s/%s", sweep->options->cache_dir, curve->cache);
    record_set_text(&task->folder, sweep->spec->folder);
    free(log.data);
}

static void set_words(const char **field, const struct strings *words) {
    if (words->count)
        record_set_json(field, json_from_strings(words));
}

static void set_measure(const struct sweep *sweep, const struct scheduled_task *scheduled,
                        struct task *task) {
    const struct curve_plan *planned = scheduled->owner;
    const struct strategy_choice *measure =
        sweep->options->smoke ? &sweep->options->smoke_measure : &planned->model->measure;
    record_set_text(&task->measure, measure->schema->name);
    for (size_t i = 0; i < STRATEGY_MAX_PARAMS; i++)
        vec_push(&task->measure_values, measure->values[i]);
    for (size_t i = 0; i < scheduled->task.step_count; i++) {
        double goal[GOAL_DOUBLES];
        memcpy(goal, &scheduled->steps[i].goal, sizeof goal);
        vec_push(&task->batches, (double)scheduled->steps[i].batch);
        for (size_t j = 0; j < GOAL_DOUBLES; j++)
            vec_push(&task->goals, goal[j]);
    }
}

static void set_members(const struct scheduled_task *scheduled, struct task *task) {
    const struct curve_plan *planned = scheduled->owner;
    struct text id = {0};
    text_add(&id, planned->curve->id);
    for (size_t i = 0; i < scheduled->members.count; i++) {
        vec_push(&task->members, scheduled->members.at[i]);
        text_addf(&id, " %d", scheduled->members.at[i]);
    }
    record_set_text(&task->id, id.data);
    free(id.data);
}

cJSON *task_builder_task(const struct sweep *sweep, const struct scheduled_task *scheduled) {
    const struct curve_plan *planned = scheduled->owner;
    const struct spec_model *model = planned->model;
    const struct curve *curve = planned->curve;
    struct task *task = record_new(&task_type);
    char *label = curve_label(curve);
    task->number = sweep->first_number + scheduled->number;
    record_set_text(&task->label, label);
    record_set_text(&task->backend, curve->backend);
    record_set_text(&task->model, curve->settings);
    record_set_text(&task->python, model->python);
    set_words(&task->launcher, &model->launcher);
    set_words(&task->command, &model->command);
    set_members(scheduled, task);
    set_paths(sweep, curve, task);
    set_measure(sweep, scheduled, task);
    task->load_timeout_s = model->load_timeout_s;
    task->point_timeout_s = model->point_timeout_s;
    task->memory_limit_mb = model->memory_limit_mb;
    task->linked = curve->gpus > 1 && is_linked(planned);
    task->check_outputs = curve->check_outputs;
    task->fresh = scheduled->task.fresh;
    task->load_only = planned->need == NEED_VERIFYING;

    cJSON *message = message_new(MESSAGE_TASK);
    cJSON_AddNumberToObject(message, "number", (double)task->number);
    json_set(message, "task", record_to_json(&task_type, task));
    record_free(&task_type, task);
    free(label);
    return message;
}
