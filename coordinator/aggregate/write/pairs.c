#include "coordinator/aggregate/write/pairs.h"

#include "coordinator/aggregate/compute/formulas.h"
#include "coordinator/aggregate/write/cells.h"

#define LATENCY_WIN 0.98
#define DISCREPANCY_WIN 0.75

enum {
    MAX_CANDIDATES = 500
};

struct score {
    size_t shared, wins, losses, closer;
    double log_speedup;
};

struct pair_matrix {
    const struct dataset *dataset;
    const double *latencies, *discrepancies;
    size_t first, count; /* one setting's experiments, which are consecutive */
    struct score *scores;
};

static void score_pair(const struct pair_matrix *matrix, size_t row, size_t other) {
    double mine = frame_number(matrix->latencies, row);
    double theirs = frame_number(matrix->latencies, other);
    if (isnan(mine) || isnan(theirs))
        return;
    const size_t *experiment_of = matrix->dataset->experiments.part_of;
    struct score *score = &matrix->scores[(experiment_of[row] - matrix->first) * matrix->count +
                                          experiment_of[other] - matrix->first];
    score->shared++;
    score->wins += !formulas_reaches(mine, LATENCY_WIN * theirs);
    score->losses += !formulas_reaches(theirs, LATENCY_WIN * mine);
    score->closer += frame_number(matrix->discrepancies, row) <
                     DISCREPANCY_WIN * frame_number(matrix->discrepancies, other);
    score->log_speedup += log(theirs / mine);
}

static void add_scores(const struct pair_matrix *matrix, struct table *table) {
    const struct dataset *dataset = matrix->dataset;
    for (size_t i = 0; i < matrix->count * matrix->count; i++) {
        const struct partition *experiments = &dataset->experiments;
        size_t row = partition_part(experiments, matrix->first + i / matrix->count).rows[0];
        size_t other = partition_part(experiments, matrix->first + i % matrix->count).rows[0];
        const struct score *score = &matrix->scores[i];
        if (row == other)
            continue;
        cells_add_row(table, &experiments->columns, row);
        cells_add_row(table, &dataset->candidate, other);
        table_add_number(table, (double)score->shared);
        table_add_number(table, (double)score->wins);
        table_add_number(table, (double)score->losses);
        table_add_number(table, exp(score->log_speedup / (double)score->shared));
        table_add_number(table, matrix->discrepancies ? (double)score->closer : NAN);
    }
}

static bool add_setting(struct pair_matrix matrix, struct part rows, struct table *table,
                        struct error *error) {
    const struct dataset *dataset = matrix.dataset;
    size_t last = 0;
    matrix.first = SIZE_MAX;
    for (size_t i = 0; i < rows.count; i++) {
        size_t experiment = dataset->experiments.part_of[rows.rows[i]];
        matrix.first = experiment < matrix.first ? experiment : matrix.first;
        last = experiment > last ? experiment : last;
    }
    matrix.count = last - matrix.first + 1;
    if (matrix.count > MAX_CANDIDATES)
        return error_set(error, "%zu exporters are past the limit of %d for pairs; add a filter",
                         matrix.count, MAX_CANDIDATES);
    size_t pairs = matrix.count * matrix.count;
    if (!cells_check_size(table_rows(table) + pairs, table->columns.count, "add a filter", error))
        return false;
    matrix.scores = memory_new(pairs, sizeof *matrix.scores);
    for (size_t i = 0; i < rows.count; i++) {
        struct part candidates =
            partition_part(&dataset->cases, dataset->cases.part_of[rows.rows[i]]);
        for (size_t j = 0; j < candidates.count; j++)
            score_pair(&matrix, rows.rows[i], candidates.rows[j]);
    }
    add_scores(&matrix, table);
    free(matrix.scores);
    return true;
}

bool pairs_table(const struct dataset *dataset, struct table *table, struct error *error) {
    cells_add_names(table, &dataset->experiments.columns);
    for (size_t i = 0; i < dataset->candidate.count; i++) {
        char *name = text_format("other_%s", dataset->candidate.at[i]->name);
        table_add_column(table, name, STYLE_PLAIN);
        free(name);
    }
    table->name_columns = table->columns.count;
    table_add_keys(table, "shared wins losses");
    table_add_column(table, "geomean_over_other", STYLE_RATIO);
    table_add_column(table, "discrepancy_wins", STYLE_PLAIN);

    struct pair_matrix matrix = {.dataset = dataset,
                                 .latencies = frame_numbers(&dataset->frame, "time_latency"),
                                 .discrepancies =
                                     frame_numbers(&dataset->frame, "discrepancies_abs")};
    struct partition settings = PARTITION_BY(&dataset->frame, &dataset->setting);
    bool ok = true;
    for (size_t i = 0; ok && i < settings.count; i++)
        ok = add_setting(matrix, partition_part(&settings, i), table, error);
    partition_free(&settings);
    return ok;
}
