#include "coordinator/sweep/task_builder.h"

#include <ctype.h>

static void add_for_file_name(struct text *path, const char *name) {
    for (size_t i = 0; name[i] && i < 64; i++) {
        bool plain = isalnum((unsigned char)name[i]) || (i > 0 && strchr("-_", name[i]));
        text_add_bytes(path, plain ? &name[i] : "_", 1);
    }
}

static void set_paths(const struct task_builder *builder, const struct curve *curve,
                      struct task *task) {
    struct text log = {0};
    text_addf(&log, "%s/", builder->log_dir);
    add_for_file_name(&log, curve->model);
    text_add(&log, ".");
    add_for_file_name(&log, curve->backend);
    record_set_textf(&task->log, "%s.%.6s", log.data, curve->id);
    record_set_textf(&task->cache_dir, "%s/%s", builder->cache_dir, curve->cache);
    /* A curve that --fresh began has its id for its cache. It takes no earlier conversion. */
    bool fresh = text_equal(curve->cache, curve->id);
    record_set_textf(&task->conversions_dir, "%s/converted/%.16s%s%.8s", builder->cache_dir,
                     curve->content, fresh ? "-" : "", fresh ? curve->run : "");
    record_set_text(&task->run, builder->run_id);
    record_set_text(&task->folder, builder->folder);
    free(log.data);
}

static void set_measure(const struct scheduled_task *scheduled, struct task *task) {
    static const double one_warmup_one_step[STRATEGY_MAX_PARAMS] = {1, 1};
    const struct curve_plan *planned = scheduled->owner;
    const struct strategy_choice *measure = &planned->model->measure;
    record_set_text(&task->measure, planned->smoke ? "num_steps" : measure->schema->name);
    for (size_t i = 0; i < STRATEGY_MAX_PARAMS; i++)
        vec_push(&task->measure_values,
                 planned->smoke ? one_warmup_one_step[i] : measure->values[i]);
    for (size_t i = 0; i < scheduled->task.step_count; i++) {
        double goal[GOAL_DOUBLES];
        memcpy(goal, &scheduled->steps[i].goal, sizeof goal);
        vec_push(&task->batches, (double)scheduled->steps[i].batch);
        for (size_t j = 0; j < GOAL_DOUBLES; j++)
            vec_push(&task->goals, goal[j]);
    }
}

static void set_members(const struct assignment *assignment, const struct scheduled_task *scheduled,
                        struct task *task) {
    const struct curve_plan *planned = scheduled->owner;
    struct text id = {0};
    /* A probe that was loaded while the files changed must not be used again. */
    text_addf(&id, "%s/%d", planned->curve->id, planned->source->changes);
    for (size_t i = 0; i < scheduled->members.count; i++) {
        vec_push(&task->members, scheduled->members.at[i]);
        const struct device *device = assignment_device(assignment, scheduled->members.at[i]);
        strings_add(&task->hosts, device->host);
        strings_add(&task->devices, device->device);
        text_addf(&id, " %d", scheduled->members.at[i]);
    }
    record_set_text(&task->id, id.data);
    free(id.data);
}

struct task *task_builder_build(const struct task_builder *builder,
                                const struct scheduled_task *scheduled) {
    const struct curve_plan *planned = scheduled->owner;
    const struct spec_model *model = planned->model;
    const struct curve *curve = planned->curve;
    struct task *task = record_new(&task_type);
    char *label = curve_label(curve);
    record_set_text(&task->label, label);
    record_set_text(&task->backend, curve->backend);
    record_set_text(&task->model, curve->settings);
    record_set_text(&task->python, model->python);
    strings_add_all(&task->launcher, &model->launcher);
    strings_add_all(&task->command, &model->command);
    set_members(builder->assignment, scheduled, task);
    set_paths(builder, curve, task);
    set_measure(scheduled, task);
    task->load_timeout_s = model->load_timeout_s;
    task->point_timeout_s = model->point_timeout_s;
    task->memory_limit_mb = model->memory_limit_mb;
    task->linked = curve->gpus > 1 && curve_plan_is_linked(planned);
    task->new_tokens = curve_lengths(curve).new_tokens;
    task->check_outputs = curve->check_outputs;
    task->fresh = scheduled->task.fresh;
    task->load_only = planned->need == NEED_VERIFYING;
    free(label);
    return task;
}
