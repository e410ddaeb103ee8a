/* The makespan of 40 uneven curves on simulated workers, over a lower bound: all needed work (one
 * load a curve, and its counted points) over the workers, or one load and the longest point. */
#include <math.h>
#include <stdio.h>

#include "tests/doubles/cluster/cluster.h"

enum {
    CURVES = 40,
    SEEDS = 50
};

static const double TARGET = 1.3;

struct family {
    const char *name;
    double saturating; /* the part of the curves that use `saturation`; the rest use `all` */
    double min_load_s, max_load_s;
};

static const struct family families[] = {
    {"all, loads of 0.2 to 2 s", 0, 0.2, 2},
    {"saturation, loads of 0.2 to 2 s", 1, 0.2, 2},
    {"mixed, loads of 1 to 10 s", 0.5, 1, 10},
    {"mixed, loads of 10 to 180 s", 0.5, 10, 180},
};

static double log_uniform(uint64_t *random, double least, double most) {
    return least * pow(most / least, cluster_random(random));
}

static void make_curves(const struct family *family, uint64_t random,
                        struct cluster_curve *curves) {
    for (size_t i = 0; i < CURVES; i++) {
        bool saturates = cluster_random(&random) < family->saturating;
        int64_t largest = INT64_C(1) << (int)(5 + 5 * cluster_random(&random));
        double first_s = log_uniform(&random, 1e-3, 50e-3), knee = log_uniform(&random, 2, 64);
        curves[i] = (struct cluster_curve){
            .settings =
                saturates ? cluster_curve("saturation", 1 << 20) : cluster_curve("all", largest),
            .load_s = log_uniform(&random, family->min_load_s, family->max_load_s),
            .fixed_s = first_s * knee / (knee + 1),
            .item_s = first_s / (knee + 1)};
    }
}

/* Gives the makespan over the bound, and that of a job array, which deals the curves out in turn.
 */
static void simulate(const struct family *family, size_t workers, uint64_t seed, double *ours,
                     double *array) {
    struct cluster_curve curves[CURVES];
    make_curves(family, seed, curves);
    struct cluster cluster = {
        .workers = workers, .host_size = 8, .classes = 1, .curves = curves, .curve_count = CURVES};
    cluster_run(&cluster);
    double total_s = 0, chain_s = 0, dealt_s[CURVES] = {0}, array_s = 0;
    for (size_t i = 0; i < CURVES; i++) {
        double curve_s = curves[i].load_s;
        for (size_t j = 0; j < curves[i].points.count; j++) {
            const struct point *point = curves[i].points.at[j];
            double seconds =
                point->role == ROLE_SURPLUS ? 0 : cluster_point_s(&curves[i], point->batch);
            curve_s += seconds;
            chain_s = fmax(chain_s, curves[i].load_s + seconds);
        }
        total_s += curve_s;
        array_s = fmax(array_s, dealt_s[i % workers] += curve_s);
    }
    double bound_s = fmax(total_s / (double)workers, chain_s);
    *ours = cluster.now / bound_s;
    *array = array_s / bound_s;
    cluster_free_points(&cluster);
}

static void measure(size_t workers) {
    double all_ours = 0, all_array = 0, worst_family = 0;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        double mean = 0, worst = 0, array_mean = 0;
        for (uint64_t seed = 1; seed <= SEEDS; seed++) {
            double ours, array;
            simulate(&families[i], workers, seed, &ours, &array);
            mean += ours / SEEDS;
            array_mean += array / SEEDS;
            worst = fmax(worst, ours);
        }
        fprintf(stderr, "%4zu workers, %-34s mean %.3f, worst %.3f; job array %.2f\n", workers,
                families[i].name, mean, worst, array_mean);
        all_ours += mean;
        all_array += array_mean;
        worst_family = fmax(worst_family, mean);
    }
    size_t count = COUNT_OF(families);
    printf("Makespan of 40 curves on %zu simulated workers, over the bound\t"
           "%.2f (worst family %.2f; job array %.2f)\tat most %.1f\t%s\n",
           workers, all_ours / (double)count, worst_family, all_array / (double)count, TARGET,
           worst_family <= TARGET ? "met" : "missed");
}

int main(void) {
    const size_t sizes[] = {4, 16, 64, 1024};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        measure(sizes[i]);
    return 0;
}
