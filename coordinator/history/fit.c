/* The constant and the ramps are made orthonormal, by Gram and Schmidt's method. What a further
 * ramp adds then follows from its products with those columns and with the residuals, and since a
 * ramp is made of straight lines, running sums give each product at once. */
#include "coordinator/history/fit.h"

#include <math.h>

#include "common/util/memory.h"

/* A value, and the sums of value and of x times value up to and including it. */
struct entry {
    double value, sum, moment;
};

struct fit {
    struct fit_data data;
    struct entry *ones, *xs, *residuals; /* `ones` holds the allocation of all the columns */
    struct entry *basis;                 /* `rank` columns, one after the other */
    size_t rank;
    double squares;
};

static struct entry *basis_column(const struct fit *fit, size_t index) {
    return fit->basis + index * fit->data.count;
}

static double product(const struct fit *fit, const struct entry *a, const struct entry *b) {
    double sum = 0;
    for (size_t i = 0; i < fit->data.count; i++)
        sum += a[i].value * b[i].value;
    return sum;
}

static void add_up(const struct fit *fit, struct entry *column) {
    double sum = 0, moment = 0;
    for (size_t i = 0; i < fit->data.count; i++) {
        column[i].sum = sum += column[i].value;
        column[i].moment = moment += fit->data.x[i] * column[i].value;
    }
}

static void remove_basis_from(const struct fit *fit, struct entry *column) {
    for (size_t j = 0; j < fit->rank; j++) {
        const struct entry *unit = basis_column(fit, j);
        double share = product(fit, column, unit);
        for (size_t i = 0; i < fit->data.count; i++)
            column[i].value -= share * unit[i].value;
    }
}

/* NULL adds the constant. */
static void extend_basis(struct fit *fit, const struct ramp *ramp) {
    struct entry *column = basis_column(fit, fit->rank);
    const double *x = fit->data.x;
    for (size_t i = ramp ? ramp->from : 0; i < fit->data.count; i++)
        column[i].value =
            ramp && i < ramp->to ? (x[i] - x[ramp->from]) / (x[ramp->to] - x[ramp->from]) : 1;
    remove_basis_from(fit, column);
    double length = sqrt(product(fit, column, column));
    for (size_t i = 0; i < fit->data.count; i++)
        column[i].value /= length;
    add_up(fit, column);
    fit->rank++;
}

struct fit *fit_make(struct fit_data data, const struct ramp *ramps, size_t ramp_count) {
    struct fit *fit = memory_new(1, sizeof *fit);
    fit->data = data;
    fit->ones = memory_new((4 + ramp_count) * data.count, sizeof *fit->ones);
    fit->xs = fit->ones + data.count;
    fit->residuals = fit->xs + data.count;
    fit->basis = fit->residuals + data.count;
    extend_basis(fit, NULL);
    for (size_t i = 0; i < ramp_count; i++)
        extend_basis(fit, &ramps[i]);
    for (size_t i = 0; i < data.count; i++) {
        fit->ones[i].value = 1;
        fit->xs[i].value = data.x[i];
        fit->residuals[i].value = data.y[i];
    }
    remove_basis_from(fit, fit->residuals);
    add_up(fit, fit->ones);
    add_up(fit, fit->xs);
    add_up(fit, fit->residuals);
    fit->squares = product(fit, fit->residuals, fit->residuals);
    return fit;
}

void fit_free(struct fit *fit) {
    free(fit->ones);
    free(fit);
}

double fit_value(const struct fit *fit, size_t index) {
    return fit->data.y[index] - fit->residuals[index].value;
}

double fit_squares(const struct fit *fit) {
    return fit->squares;
}

/* The product of a column with the ramp, over the values at which that rises. */
static double along_slope(const struct fit *fit, const struct entry *column, struct ramp ramp) {
    const struct entry *from = &column[ramp.from], *to = &column[ramp.to];
    const double *x = fit->data.x;
    return (to->moment - from->moment - x[ramp.from] * (to->sum - from->sum)) /
           (x[ramp.to] - x[ramp.from]);
}

static double ramp_product(const struct fit *fit, const struct entry *column, struct ramp ramp) {
    return along_slope(fit, column, ramp) + column[fit->data.count - 1].sum - column[ramp.to].sum;
}

/* The squared length of the part of the ramp that the basis does not span. */
static double novelty_of(const struct fit *fit, struct ramp ramp) {
    const double *x = fit->data.x;
    double squares =
        (along_slope(fit, fit->xs, ramp) - x[ramp.from] * along_slope(fit, fit->ones, ramp)) /
            (x[ramp.to] - x[ramp.from]) +
        (double)(fit->data.count - 1 - ramp.to);
    for (size_t j = 0; j < fit->rank; j++) {
        double share = ramp_product(fit, basis_column(fit, j), ramp);
        squares -= share * share;
    }
    return squares;
}

double fit_squares_with(const struct fit *fit, struct ramp ramp) {
    double novelty = novelty_of(fit, ramp), share = ramp_product(fit, fit->residuals, ramp);
    return novelty > 1e-3 ? fmax(fit->squares - share * share / novelty, 0) : INFINITY;
}

double fit_height_of(const struct fit *fit, struct ramp ramp) {
    return ramp_product(fit, fit->residuals, ramp) / novelty_of(fit, ramp);
}

double fit_variance_of_rise(const struct fit *fit) {
    double variance = 0;
    for (size_t j = 0; j < fit->rank; j++) {
        const struct entry *unit = basis_column(fit, j);
        variance += pow(unit[fit->data.count - 1].value - unit[0].value, 2);
    }
    return variance;
}
