/* A simulated cluster: the real scheduler and searches drive its workers in simulated time. */
#ifndef BATCHSWEEP_TESTS_CLUSTER_H
#define BATCHSWEEP_TESTS_CLUSTER_H

#include "coordinator/schedule/schedule.h"

struct cluster_curve {
    struct curve_settings settings; /* the cluster sets the owner */
    double load_s, fixed_s, item_s; /* an inference takes fixed_s + item_s * batch */
    int64_t fails_from;             /* 0, or the batch from which it always fails, */
    enum point_status failure;      /* and how */
    int failure_flags;
    int64_t isolated_batch; /* 0, or the size of the scan that must run alone */
    /* Filled in by cluster_run: */
    struct curve_state *curve;
    struct points points;
    const char *stop_reason;
    size_t endings, loads;
    double ended_at;
};

struct cluster {
    size_t workers, host_size, classes; /* hosts take turns among the classes */
    struct cluster_curve *curves;       /* borrowed */
    size_t curve_count;
    double deadline;   /* 0 for none */
    uint64_t random;   /* the state of cluster_random */
    double jitter;     /* durations vary by up to this factor, which shuffles the arrivals */
    size_t broken;     /* everything fails on this many of the last workers */
    size_t kept_out;   /* this many of the first workers serve only their pinned curves */
    size_t losses;     /* this many workers vanish at random moments */
    double flakiness;  /* the chance that a task's first try crashes */
    double throttling; /* the chance that the worker supersedes a point */
                       /* Optional: sees each task as it starts. */
    void (*observe)(const struct cluster *cluster, const struct scheduled_task *scheduled);
    struct strings *trace; /* optional: gets the trace, each line after its curve's index */
    void *context;
    /* Filled in by cluster_run: */
    struct schedule *schedule;
    double now;
    size_t decisions, retired, clashes; /* a clash is a worker given two tasks at once */
};

/* Uniform in [0, 1). */
double cluster_random(uint64_t *state);

/* A search with its default parameters, over the powers of two up to the limit. */
struct curve_settings cluster_curve(const char *search, int64_t max_batch);

/* What one point costs once the model is loaded. */
double cluster_point_s(const struct cluster_curve *curve, int64_t batch);

/* Runs until every curve has ended, or nothing more can be started. */
void cluster_run(struct cluster *cluster);
void cluster_free_points(struct cluster *cluster);

#endif
