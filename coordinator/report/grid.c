#include "coordinator/report/grid.h"

static int by_value(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void find_batches(const struct decision *decision, struct grid *grid) {
    for (size_t i = 0; i < decision->count; i++) {
        const struct points *points = &decision->curves[i].curve->points;
        for (size_t j = 0; j < points->count; j++)
            if (points->at[j]->role != ROLE_SURPLUS)
                vec_push(&grid->batches, points->at[j]->batch);
    }
    if (!grid->batches.count)
        return;
    int64_t *batches = grid->batches.at;
    qsort(batches, grid->batches.count, sizeof *batches, by_value);
    size_t distinct = 1;
    for (size_t i = 1; i < grid->batches.count; i++)
        if (batches[i] != batches[distinct - 1])
            batches[distinct++] = batches[i];
    grid->batches.count = distinct;
}

static struct outcome *outcome_at(const struct grid *grid, size_t rated, int64_t batch) {
    const int64_t *found =
        bsearch(&batch, grid->batches.at, grid->batches.count, sizeof batch, by_value);
    return grid_at(grid, rated, (size_t)(found - grid->batches.at));
}

struct grid grid_of(const struct decision *decision) {
    struct grid grid = {0};
    find_batches(decision, &grid);
    grid.outcomes = memory_new(decision->count * grid.batches.count, sizeof *grid.outcomes);
    for (size_t i = 0; grid.batches.count && i < decision->count; i++) {
        const struct points *points = &decision->curves[i].curve->points;
        const struct recommendation *recommendation = &decision->curves[i].recommendation;
        for (size_t j = 0; j < points->count; j++)
            if (points->at[j]->role != ROLE_SURPLUS && !point_usable(points->at[j]))
                outcome_at(&grid, i, points->at[j]->batch)->failure =
                    point_status_names[points->at[j]->status];
        for (size_t j = 0; j < recommendation->sizes.count; j++)
            outcome_at(&grid, i, recommendation->sizes.at[j].batch)->size =
                &recommendation->sizes.at[j];
    }
    return grid;
}

void grid_free(struct grid *grid) {
    free(grid->batches.at);
    free(grid->outcomes);
}

bool grid_has_single_size(const struct decision *decision) {
    struct grid grid = {0};
    find_batches(decision, &grid);
    bool single = false;
    for (size_t i = 0; grid.batches.count == 1 && i < decision->count; i++)
        single |= decision->curves[i].curve->status == CURVE_COMPLETE;
    grid_free(&grid);
    return single;
}
