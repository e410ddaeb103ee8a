#include "coordinator/aggregate/pairs.h"

#include "coordinator/aggregate/cells.h"
#include "coordinator/aggregate/formulas.h"

#define LATENCY_WIN 0.98
#define DISCREPANCY_WIN 0.75

enum {
    MAX_RIVALS = 500
};

struct score {
    size_t shared, wins, losses, closer;
    double log_speedup;
};

struct contest {
    const struct dataset *dataset;
    const double *latencies, *discrepancies;
    size_t first, count; /* its experiments, which are next to each other */
    struct score *scores;
};

static void score_pair(const struct contest *contest, size_t row, size_t other) {
    double mine = frame_number(contest->latencies, row);
    double theirs = frame_number(contest->latencies, other);
    if (isnan(mine) || isnan(theirs))
        return;
    const size_t *experiment_of = contest->dataset->experiments.part_of;
    struct score *score = &contest->scores[(experiment_of[row] - contest->first) * contest->count +
                                           experiment_of[other] - contest->first];
    score->shared++;
    score->wins += !formulas_reaches(mine, LATENCY_WIN * theirs);
    score->losses += !formulas_reaches(theirs, LATENCY_WIN * mine);
    score->closer += frame_number(contest->discrepancies, row) <
                     DISCREPANCY_WIN * frame_number(contest->discrepancies, other);
    score->log_speedup += log(theirs / mine);
}

static void add_scores(const struct contest *contest, struct table *table) {
    const struct dataset *dataset = contest->dataset;
    for (size_t i = 0; i < contest->count * contest->count; i++) {
        const struct partition *experiments = &dataset->experiments;
        size_t row = partition_part(experiments, contest->first + i / contest->count).rows[0];
        size_t other = partition_part(experiments, contest->first + i % contest->count).rows[0];
        const struct score *score = &contest->scores[i];
        if (row == other)
            continue;
        cells_add_row(table, &experiments->columns, row);
        cells_add_row(table, &dataset->rival, other);
        table_add_number(table, (double)score->shared);
        table_add_number(table, (double)score->wins);
        table_add_number(table, (double)score->losses);
        table_add_number(table, exp(score->log_speedup / (double)score->shared));
        table_add_number(table, contest->discrepancies ? (double)score->closer : NAN);
    }
}

static bool add_setting(struct contest contest, struct part rows, struct table *table,
                        struct error *error) {
    const struct dataset *dataset = contest.dataset;
    size_t last = 0;
    contest.first = SIZE_MAX;
    for (size_t i = 0; i < rows.count; i++) {
        size_t experiment = dataset->experiments.part_of[rows.rows[i]];
        contest.first = experiment < contest.first ? experiment : contest.first;
        last = experiment > last ? experiment : last;
    }
    contest.count = last - contest.first + 1;
    if (contest.count > MAX_RIVALS)
        return error_set(error, "%zu exporters are past the limit of %d for pairs; add a filter",
                         contest.count, MAX_RIVALS);
    size_t pairs = contest.count * contest.count;
    if (!cells_check_size(table_rows(table) + pairs, table->columns.count, "add a filter", error))
        return false;
    contest.scores = memory_new(pairs, sizeof *contest.scores);
    for (size_t i = 0; i < rows.count; i++) {
        struct part rivals = partition_part(&dataset->cases, dataset->cases.part_of[rows.rows[i]]);
        for (size_t j = 0; j < rivals.count; j++)
            score_pair(&contest, rows.rows[i], rivals.rows[j]);
    }
    add_scores(&contest, table);
    free(contest.scores);
    return true;
}

bool pairs_table(const struct dataset *dataset, struct table *table, struct error *error) {
    cells_add_names(table, &dataset->experiments.columns);
    for (size_t i = 0; i < dataset->rival.count; i++) {
        char *name = text_format("other_%s", dataset->rival.at[i]->name);
        table_add_column(table, name, STYLE_PLAIN);
        free(name);
    }
    table_add_column(table, "shared", STYLE_PLAIN);
    table_add_column(table, "wins", STYLE_PLAIN);
    table_add_column(table, "losses", STYLE_PLAIN);
    table_add_column(table, "geomean_over_other", STYLE_RATIO);
    table_add_column(table, "discrepancy_wins", STYLE_PLAIN);

    struct contest contest = {.dataset = dataset,
                              .latencies = frame_numbers(&dataset->frame, "time_latency"),
                              .discrepancies = frame_numbers(&dataset->frame, "discrepancies_abs")};
    struct partition settings = PARTITION_BY(&dataset->frame, &dataset->setting);
    bool ok = true;
    for (size_t i = 0; ok && i < settings.count; i++)
        ok = add_setting(contest, partition_part(&settings, i), table, error);
    partition_free(&settings);
    return ok;
}
