#include "coordinator/aggregate/compute/benchmark_suite.h"

static const size_t NO_ROW = SIZE_MAX;

/* By model and keys, but never by batch size, which the two runs choose differently. */
static struct partition partition_runs(const struct dataset *dataset,
                                       const struct frame_column *batch) {
    const struct frame_columns *lists[] = {&dataset->model, &dataset->setting, &dataset->candidate};
    struct frame_columns columns = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            if (lists[i]->at[j] != batch)
                vec_push(&columns, lists[i]->at[j]);
    struct partition runs = PARTITION_BY(&dataset->frame, &columns);
    free(columns.at);
    return runs;
}

static size_t last_of_kind(const struct frame *frame, struct part part, enum row_kind kind) {
    for (size_t i = part.count; i-- > 0;)
        if (frame->rows.at[part.rows[i]].kind == kind)
            return part.rows[i];
    return NO_ROW;
}

static void join_accuracy(struct dataset *dataset, const struct frame_column *batch) {
    static const char *const verdict_names[] = {"accuracy", "output_ok", "ERR_accuracy", NULL};
    struct frame *frame = &dataset->frame;
    struct frame_columns verdict = {0};
    frame_match(frame, verdict_names, &verdict);
    struct partition runs = partition_runs(dataset, batch);
    VEC(size_t) kept = {0};
    for (size_t i = 0; i < runs.count; i++) {
        struct part run = partition_part(&runs, i);
        size_t accuracy = last_of_kind(frame, run, ROW_ACCURACY);
        bool joins = accuracy != NO_ROW && last_of_kind(frame, run, ROW_PERFORMANCE) != NO_ROW;
        for (const size_t *row = run.rows; row < run.rows + run.count; row++) {
            enum row_kind kind = frame->rows.at[*row].kind;
            for (size_t j = 0; joins && kind == ROW_PERFORMANCE && j < verdict.count; j++)
                frame_copy_cell(verdict.at[j], accuracy, *row);
            if (joins && kind == ROW_ACCURACY)
                dataset->counts.dropped[DROP_JOINED]++;
            else
                vec_push(&kept, *row);
        }
    }
    frame_select(frame, kept.at, kept.count);
    free(kept.at);
    free(verdict.at);
    partition_free(&runs);
}

/* Whether the suite's rows in the part have two batch sizes. `sized` is one that has a size. */
static bool has_several_sizes(const struct frame *frame, const struct frame_column *batch,
                              struct part part, size_t *sized) {
    *sized = NO_ROW;
    for (const size_t *row = part.rows; row < part.rows + part.count; row++) {
        if (frame->rows.at[*row].kind == ROW_WHOLE || !*frame_text(batch, *row))
            continue;
        if (*sized != NO_ROW && !text_equal(frame_text(batch, *sized), frame_text(batch, *row)))
            return true;
        *sized = *row;
    }
    return false;
}

/* A failure has no batch size. If its model has only one, it gets that, so a rerun replaces it. */
static void size_failures(struct dataset *dataset, struct frame_column *batch) {
    struct partition models = PARTITION_BY(&dataset->frame, &dataset->model);
    for (size_t i = 0, sized; i < models.count; i++) {
        struct part model = partition_part(&models, i);
        if (has_several_sizes(&dataset->frame, batch, model, &sized) || sized == NO_ROW)
            continue;
        for (size_t j = 0; j < model.count; j++)
            if (!*frame_text(batch, model.rows[j]))
                frame_copy_cell(batch, sized, model.rows[j]);
    }
    partition_free(&models);
}

void benchmark_suite_arrange(struct dataset *dataset) {
    struct frame *frame = &dataset->frame;
    bool any = false, several = false;
    for (size_t row = 0; row < frame->rows.count; row++)
        any |= frame->rows.at[row].kind != ROW_WHOLE;
    if (!any)
        return;
    struct frame_column *batch = frame_find(frame, "batch_size");
    join_accuracy(dataset, batch);
    struct partition runs = partition_runs(dataset, batch);
    for (size_t i = 0, sized; i < runs.count; i++)
        several |= has_several_sizes(frame, batch, partition_part(&runs, i), &sized);
    partition_free(&runs);
    if (several || batch->info.role != COLUMN_PLAIN)
        size_failures(dataset, batch);
    if (several && batch->info.role == COLUMN_PLAIN) {
        batch->info.role = COLUMN_MODEL;
        vec_push(&dataset->model, batch);
    }
}
