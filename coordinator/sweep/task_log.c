#include <inttypes.h>

#include "common/util/clock.h"
#include "common/util/log.h"
#include "coordinator/sweep/state.h"

/* A point that was in flight at this many deaths runs alone, and at one more it is skipped. */
enum {
    DEATHS_TO_ISOLATE = 2
};

static void give_up_on(struct sweep *sweep, struct flight *flight) {
    const struct curve *curve = results_find(sweep->results, &curve_type, flight->curve);
    char *device_id = text_format("%s/%" PRId64, flight->run, flight->rank);
    const struct device *device = results_find(sweep->results, &device_type, device_id);
    free(device_id);
    flight->deaths = 0;
    if (!curve)
        return;
    struct point *point = record_new(&point_type);
    char *label = curve_label(curve);
    point->batch = flight->batch;
    point->stage = flight->stage;
    point->rank = flight->rank;
    point->started = flight->started;
    point->status = POINT_CRASHED;
    point->flags = FLAG_FATAL;
    record_set_text(&point->host, device ? device->host : "");
    record_set_text(&point->device, device ? device->device : "");
    record_set_textf(
        &point->message,
        "%s: %s / batch %" PRId64 ": the job died %d times while this ran, the last "
        "time with nothing else running, so it is skipped; --retry-failed tries it again",
        place_of(point->host, point->device).text, label, point->batch, DEATHS_TO_ISOLATE + 1);
    log_warning("%s", point->message);
    intake_store_point(sweep, curve, point);
    free(label);
}

void flights_count_deaths(struct sweep *sweep) {
    for (size_t i = 0; i < sweep->results->flights.count; i++) {
        struct flight *flight = sweep->results->flights.at[i];
        if (!flight->flying)
            continue;
        flight->flying = 0;
        if (++flight->deaths > DEATHS_TO_ISOLATE)
            give_up_on(sweep, flight);
        sweep_note(sweep, &flight_type, flight);
    }
}

void flights_isolate_suspects(const struct sweep *sweep, const struct plan *plan) {
    struct map tracks = {0};
    for (size_t i = 0; i < plan->count; i++)
        if (plan->at[i]->track && plan->at[i]->need == NEED_MEASURING)
            map_put(&tracks, plan->at[i]->curve->id, plan->at[i]->track);
    for (size_t i = 0; i < sweep->results->flights.count; i++) {
        const struct flight *flight = sweep->results->flights.at[i];
        struct track *track = map_get(&tracks, flight->curve);
        if (track && flight->deaths >= DEATHS_TO_ISOLATE)
            schedule_isolate(track, flight->stage, flight->batch);
    }
    map_free(&tracks);
}

bool flights_blame_canary(const struct sweep *sweep) {
    struct map runs = {0};
    for (size_t i = 0; i < sweep->results->flights.count; i++) {
        struct flight *flight = sweep->results->flights.at[i];
        const struct curve *curve = results_find(sweep->results, &curve_type, flight->curve);
        if (flight->deaths && curve && curve->kind == CURVE_CANARY)
            map_put(&runs, flight->run, flight);
    }
    bool blamed = runs.count > DEATHS_TO_ISOLATE;
    map_free(&runs);
    return blamed;
}

/* NULL for a verification, which is no point. */
static struct flight *flight_of(struct sweep *sweep, const struct assignment *assignment) {
    const struct planned *planned = assignment->owner;
    if (planned->need == NEED_VERIFYING)
        return NULL;
    char *id = text_format("%s/%" PRId64 "/%" PRId64, planned->curve->id, assignment->job.stage,
                           assignment->steps[0].batch);
    struct flight *flight = results_find(sweep->results, &flight_type, id);
    if (!flight) {
        flight = record_new(&flight_type);
        record_set_text(&flight->id, id);
        record_set_text(&flight->curve, planned->curve->id);
        flight->stage = assignment->job.stage;
        flight->batch = assignment->steps[0].batch;
        flight = results_put(sweep->results, &flight_type, flight);
    }
    free(id);
    return flight;
}

void flights_depart(struct sweep *sweep, const struct assignment *assignment) {
    struct flight *flight = flight_of(sweep, assignment);
    if (!flight)
        return;
    record_set_text(&flight->run, sweep->run->id);
    flight->flying = 1;
    flight->rank = assignment->members.at[0];
    flight->started = clock_wall();
    sweep_note(sweep, &flight_type, flight);
}

void flights_land(struct sweep *sweep, const struct assignment *assignment, bool survived) {
    struct flight *flight = flight_of(sweep, assignment);
    /* A cancelled job may have departed again, with another worker. */
    if (!flight || flight->rank != assignment->members.at[0])
        return;
    flight->flying = 0;
    flight->deaths = survived ? 0 : flight->deaths;
    sweep_note(sweep, &flight_type, flight);
}

void flights_land_all(struct sweep *sweep) {
    for (size_t i = 0; i < sweep->results->flights.count; i++) {
        struct flight *flight = sweep->results->flights.at[i];
        if (flight->flying) {
            flight->flying = 0;
            sweep_note(sweep, &flight_type, flight);
        }
    }
}
