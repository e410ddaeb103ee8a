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
    size_t first, count; /* its experiments, which are next to each other */
    struct score *scores;
};

static void score_pair(const struct pair_matrix *pair_matrix, size_t row, size_t other) {
    double mine = frame_number(pair_matrix->latencies, row);
    double theirs = frame_number(pair_matrix->latencies, other);
    if (isnan(mine) || isnan(theirs))
        return;
    const size_t *experiment_of = pair_matrix->dataset->experiments.part_of;
    struct score *score =
        &pair_matrix->scores[(experiment_of[row] - pair_matrix->first) * pair_matrix->count +
                             experiment_of[other] - pair_matrix->first];
    score->shared++;
    score->wins += !formulas_reaches(mine, LATENCY_WIN * theirs);
    score->losses += !formulas_reaches(theirs, LATENCY_WIN * mine);
    score->closer += frame_number(pair_matrix->discrepancies, row) <
                     DISCREPANCY_WIN * frame_number(pair_matrix->discrepancies, other);
    score->log_speedup += log(theirs / mine);
}

static void add_scores(const struct pair_matrix *pair_matrix, struct table *table) {
    const struct dataset *dataset = pair_matrix->dataset;
    for (size_t i = 0; i < pair_matrix->count * pair_matrix->count; i++) {
        const struct partition *experiments = &dataset->experiments;
        size_t row =
            partition_part(experiments, pair_matrix->first + i / pair_matrix->count).rows[0];
        size_t other =
            partition_part(experiments, pair_matrix->first + i % pair_matrix->count).rows[0];
        const struct score *score = &pair_matrix->scores[i];
        if (row == other)
            continue;
        cells_add_row(table, &experiments->columns, row);
        cells_add_row(table, &dataset->candidate, other);
        table_add_number(table, (double)score->shared);
        table_add_number(table, (double)score->wins);
        table_add_number(table, (double)score->losses);
        table_add_number(table, exp(score->log_speedup / (double)score->shared));
        table_add_number(table, pair_matrix->discrepancies ? (double)score->closer : NAN);
    }
}

static bool add_setting(struct pair_matrix pair_matrix, struct part rows, struct table *table,
                        struct error *error) {
    const struct dataset *dataset = pair_matrix.dataset;
    size_t last = 0;
    pair_matrix.first = SIZE_MAX;
    for (size_t i = 0; i < rows.count; i++) {
        size_t experiment = dataset->experiments.part_of[rows.rows[i]];
        pair_matrix.first = experiment < pair_matrix.first ? experiment : pair_matrix.first;
        last = experiment > last ? experiment : last;
    }
    pair_matrix.count = last - pair_matrix.first + 1;
    if (pair_matrix.count > MAX_CANDIDATES)
        return error_set(error, "%zu exporters are past the limit of %d for pairs; add a filter",
                         pair_matrix.count, MAX_CANDIDATES);
    size_t pairs = pair_matrix.count * pair_matrix.count;
    if (!cells_check_size(table_rows(table) + pairs, table->columns.count, "add a filter", error))
        return false;
    pair_matrix.scores = memory_new(pairs, sizeof *pair_matrix.scores);
    for (size_t i = 0; i < rows.count; i++) {
        struct part candidates =
            partition_part(&dataset->cases, dataset->cases.part_of[rows.rows[i]]);
        for (size_t j = 0; j < candidates.count; j++)
            score_pair(&pair_matrix, rows.rows[i], candidates.rows[j]);
    }
    add_scores(&pair_matrix, table);
    free(pair_matrix.scores);
    return true;
}

bool pairs_table(const struct dataset *dataset, struct table *table, struct error *error) {
    cells_add_names(table, &dataset->experiments.columns);
    for (size_t i = 0; i < dataset->candidate.count; i++) {
        char *name = text_format("other_%s", dataset->candidate.at[i]->name);
        table_add_column(table, name, STYLE_PLAIN);
        free(name);
    }
    table_add_column(table, "shared", STYLE_PLAIN);
    table_add_column(table, "wins", STYLE_PLAIN);
    table_add_column(table, "losses", STYLE_PLAIN);
    table_add_column(table, "geomean_over_other", STYLE_RATIO);
    table_add_column(table, "discrepancy_wins", STYLE_PLAIN);

    struct pair_matrix pair_matrix = {.dataset = dataset,
                                      .latencies = frame_numbers(&dataset->frame, "time_latency"),
                                      .discrepancies =
                                          frame_numbers(&dataset->frame, "discrepancies_abs")};
    struct partition settings = PARTITION_BY(&dataset->frame, &dataset->setting);
    bool ok = true;
    for (size_t i = 0; ok && i < settings.count; i++)
        ok = add_setting(pair_matrix, partition_part(&settings, i), table, error);
    partition_free(&settings);
    return ok;
}
