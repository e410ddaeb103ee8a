#include "tests/doubles/cluster/cluster.h"

#include <math.h>

#include "common/util/map.h"
#include "common/util/text.h"
#include "coordinator/schedule/heap.h"

enum {
    SAMPLES = 30
};

struct simulated_worker {
    struct heap_entry event; /* first; its score is minus the time at which its task ends */
    const struct cluster_curve *loaded;
    double started, loaded_at;
    bool busy, cut_short, loses_model, gone;
};

struct simulation {
    struct cluster *cluster;
    struct simulated_worker *workers;
    struct heap events;
    struct map tried;
};

double cluster_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (*state ^ *state >> 32) * 0xD6E8FEB86659FD93U;
    return (double)(mixed >> 11) * 0x1p-53;
}

struct curve_settings cluster_curve(const char *search, int64_t max_batch) {
    struct curve_settings settings = {
        .search = {.choice.schema = strategy_find(search_schema_at, search),
                   .min_batch = 1,
                   .max_batch = max_batch,
                   .budget = BUDGET_NONE},
        .worker = ANY_RANK,
        .gang = 1,
        .large_first = max_batch <= 1 << 16};
    for (size_t i = 0; i < STRATEGY_MAX_PARAMS; i++)
        settings.search.choice.values[i] = settings.search.choice.schema->params[i].fallback;
    return settings;
}

static double latency_s(const struct cluster_curve *curve, int64_t batch) {
    return curve->fixed_s + curve->item_s * (double)batch;
}

static bool fails_at(const struct cluster_curve *curve, int64_t batch) {
    return curve->fails_from && batch >= curve->fails_from;
}

double cluster_point_s(const struct cluster_curve *curve, int64_t batch) {
    return fails_at(curve, batch) ? curve->fixed_s : SAMPLES * latency_s(curve, batch);
}

static void on_start(void *context, const struct scheduled_task *scheduled) {
    struct simulation *simulation = context;
    struct cluster *cluster = simulation->cluster;
    struct cluster_curve *curve = scheduled->owner;
    bool loads = scheduled->task.fresh;
    for (size_t i = 0; i < scheduled->members.count; i++) {
        struct simulated_worker *member = &simulation->workers[scheduled->members.at[i]];
        cluster->clashes += member->busy || member->gone;
        loads = loads || member->loaded != curve;
        member->loaded = curve;
        member->busy = true;
    }
    double seconds = 0;
    for (size_t i = 0; i < scheduled->task.step_count; i++)
        seconds += cluster_point_s(curve, scheduled->steps[i].batch);
    seconds *= pow(fmax(cluster->jitter, 1), 2 * cluster_random(&cluster->random) - 1);
    struct simulated_worker *leader = &simulation->workers[scheduled->members.at[0]];
    leader->started = cluster->now;
    leader->loaded_at = cluster->now + (loads ? curve->load_s : 0);
    leader->cut_short = leader->loses_model = false;
    heap_put(&simulation->events, &leader->event, -(leader->loaded_at + seconds));
    curve->loads += loads;
    cluster->decisions++;
    if (cluster->observe)
        cluster->observe(cluster, scheduled);
}

/* As a worker does: it ends the block under way, unless that takes longer than a new load. */
static void on_cancel(void *context, const struct scheduled_task *scheduled) {
    struct simulation *simulation = context;
    const struct cluster_curve *curve = scheduled->owner;
    struct simulated_worker *leader = &simulation->workers[scheduled->members.at[0]];
    double now = simulation->cluster->now;
    double block_s = fmax(0.5, latency_s(curve, scheduled->steps[0].batch)) / 2;
    double timeout_s = now < leader->loaded_at ? 0 : fmax(1, curve->load_s);
    if (now + fmin(block_s, timeout_s) >= -leader->event.score)
        return;
    leader->cut_short = true;
    leader->loses_model = timeout_s < block_s;
    heap_put(&simulation->events, &leader->event, -(now + fmin(block_s, timeout_s)));
}

static void on_role_changed(void *context, struct point *point) {
    (void)context, (void)point;
}

static void on_ended(void *context, void *owner, const char *stop_reason) {
    struct cluster_curve *curve = owner;
    curve->stop_reason = stop_reason;
    curve->endings++;
    curve->ended_at = ((struct simulation *)context)->cluster->now;
}

static void set_free(struct simulation *simulation, const struct scheduled_task *scheduled,
                     bool loaded) {
    for (size_t i = 0; i < scheduled->members.count; i++) {
        struct simulated_worker *member = &simulation->workers[scheduled->members.at[i]];
        member->busy = false;
        member->loaded = loaded ? member->loaded : NULL;
    }
    heap_remove(&simulation->workers[scheduled->members.at[0]].event);
}

static void vanish(struct simulation *simulation, int worker) {
    const struct scheduled_task *scheduled =
        schedule_running(simulation->cluster->schedule, worker);
    simulation->workers[worker].gone = true;
    if (scheduled && scheduled->members.at[0] == worker) {
        set_free(simulation, scheduled, false);
        simulation->workers[worker].event.score = 0; /* so that cancelling it does nothing */
    }
}

static void on_retired(void *context, int worker) {
    struct simulation *simulation = context;
    simulation->cluster->retired++;
    vanish(simulation, worker);
}

static void on_trace(void *context, void *owner, const char *line) {
    struct cluster *cluster = ((struct simulation *)context)->cluster;
    char *labelled =
        owner ? text_format("%td: %s", (struct cluster_curve *)owner - cluster->curves, line)
              : text_copy(line);
    strings_add(cluster->trace, labelled);
    free(labelled);
}

static bool is_first_try(struct simulation *simulation, const struct scheduled_task *scheduled) {
    char *key = text_format("%p %ld %ld", scheduled->owner, (long)scheduled->task.stage,
                            (long)scheduled->steps[0].batch);
    bool first = !map_get(&simulation->tried, key);
    map_put(&simulation->tried, key, simulation);
    free(key);
    return first;
}

static struct point *measure(struct simulation *simulation, const struct scheduled_task *scheduled,
                             size_t step) {
    struct cluster *cluster = simulation->cluster;
    const struct cluster_curve *curve = scheduled->owner;
    const struct simulated_worker *leader = &simulation->workers[scheduled->members.at[0]];
    struct point *point = record_new(&point_type);
    point->batch = scheduled->steps[step].batch;
    point->rank = scheduled->members.at[0];
    point->elapsed_s = cluster_point_s(curve, point->batch);
    if (step == 0 && leader->loaded_at > leader->started) {
        point->load_ms = 1000 * curve->load_s;
        point->elapsed_s += curve->load_s;
    }
    if (fails_at(curve, point->batch)) {
        point->status = curve->failure;
        point->flags = curve->failure_flags;
    }
    if (cluster->flakiness > 0 && is_first_try(simulation, scheduled) &&
        cluster_random(&cluster->random) < cluster->flakiness)
        point->status = POINT_CRASHED;
    for (size_t i = 0; i < scheduled->members.count; i++) {
        if ((size_t)scheduled->members.at[i] >= cluster->workers - cluster->broken) {
            point->status = POINT_FAILED;
            point->rank = scheduled->members.at[i];
        }
    }
    if (point_ran(point)) {
        point->samples_taken = point->samples_kept = SAMPLES;
        point->mean_ms = point->p50_ms = point->p99_ms = 1000 * latency_s(curve, point->batch);
        point->throughput = 1000 * (double)point->batch / point->mean_ms;
        point->interval_low = point->interval_high = point->throughput;
        point->stdev_ms = 0;
        if (cluster->throttling > 0 && cluster_random(&cluster->random) < cluster->throttling)
            point->flags = FLAG_THROTTLED | FLAG_SUPERSEDED;
    }
    return point;
}

static void finish(struct simulation *simulation, int leader, struct points *points) {
    struct schedule *schedule = simulation->cluster->schedule;
    const struct scheduled_task *scheduled = schedule_running(schedule, leader);
    const struct simulated_worker *worker = &simulation->workers[leader];
    struct cluster_curve *curve = scheduled->owner;
    bool loaded = !worker->loses_model;
    points->count = 0;
    for (size_t i = 0; !worker->cut_short && loaded && i < scheduled->task.step_count; i++) {
        vec_push(points, measure(simulation, scheduled, i));
        loaded = point_ran(points->at[i]);
    }
    set_free(simulation, scheduled, loaded);
    bool accepted = schedule_finish_task(schedule, leader, points, loaded);
    for (size_t i = 0; i < points->count; i++) {
        if (accepted)
            vec_push(&curve->points, points->at[i]);
        else
            record_free(&point_type, points->at[i]);
    }
    schedule_replan(schedule, curve->curve);
}

static void maybe_lose_a_worker(struct simulation *simulation) {
    struct cluster *cluster = simulation->cluster;
    if (!cluster->losses || cluster_random(&cluster->random) > 0.1)
        return;
    int worker = (int)(cluster_random(&cluster->random) * (double)cluster->workers);
    cluster->losses--;
    vanish(simulation, worker);
    schedule_remove_worker(cluster->schedule, worker);
}

static void open_schedule(struct simulation *simulation) {
    struct cluster *cluster = simulation->cluster;
    cluster->schedule = schedule_new((struct schedule_hooks){simulation, on_start, on_cancel,
                                                             on_role_changed, on_ended, on_retired,
                                                             cluster->trace ? on_trace : NULL});
    if (cluster->deadline > 0)
        schedule_set_deadline(cluster->schedule, 0, cluster->deadline);
    for (size_t i = 0; i < cluster->workers; i++) {
        size_t host = i / cluster->host_size;
        schedule_add_worker(cluster->schedule, host % cluster->classes, host);
        simulation->workers[i].event.order = i;
    }
    for (size_t i = 0; i < cluster->kept_out; i++)
        schedule_restrict_to_pinned(cluster->schedule, (int)i);
    for (struct cluster_curve *curve = cluster->curves;
         curve < cluster->curves + cluster->curve_count; curve++) {
        curve->settings.owner = curve;
        curve->curve = schedule_add_curve(cluster->schedule, &curve->settings, &curve->points);
        if (curve->isolated_batch)
            schedule_isolate(curve->curve, 0, curve->isolated_batch);
    }
}

void cluster_run(struct cluster *cluster) {
    struct simulation simulation = {
        .cluster = cluster, .workers = memory_new(cluster->workers, sizeof *simulation.workers)};
    struct points points = {0};
    open_schedule(&simulation);
    schedule_dispatch(cluster->schedule, 0);
    while (simulation.events.count && schedule_progress(cluster->schedule).open_curves) {
        struct heap_entry *event = heap_first(&simulation.events);
        cluster->now = -event->score;
        finish(&simulation, (int)event->order, &points);
        maybe_lose_a_worker(&simulation);
        schedule_dispatch(cluster->schedule, cluster->now);
    }
    schedule_free(cluster->schedule);
    map_free(&simulation.tried);
    free(points.at);
    free(simulation.events.at);
    free(simulation.workers);
}

void cluster_free_points(struct cluster *cluster) {
    for (struct cluster_curve *curve = cluster->curves;
         curve < cluster->curves + cluster->curve_count; curve++) {
        while (curve->points.count)
            record_free(&point_type, curve->points.at[--curve->points.count]);
        free(curve->points.at);
        curve->points = (struct points){0};
        curve->endings = curve->loads = 0;
    }
}
