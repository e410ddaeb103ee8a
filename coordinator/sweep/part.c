#include "coordinator/sweep/part.h"

#include "common/util/log.h"
#include "coordinator/merge/merge.h"
#include "coordinator/store/parts.h"

/* The plan's work. The map gives each claim's source. */
struct claims {
    struct strings list;
    struct map sources;
};

static struct claims claims_of(const struct plan *plan) {
    struct claims claims = {0};
    for (size_t i = 0; i < plan->count; i++) {
        char *claim = plan_claim(plan->at[i]->curve->model, plan->at[i]->curve->device_class);
        if (!map_get(&claims.sources, claim))
            strings_add(&claims.list, claim);
        map_put(&claims.sources, claim, plan->at[i]->source);
        free(claim);
    }
    return claims;
}

static void claims_free(struct claims *claims) {
    strings_free(&claims->list);
    map_free(&claims->sources);
}

/* If the part has claimed any of the plan's work, either it is dead and is closed, or it keeps
 * that. A Slurm job that is left with nothing has not failed: two --on may lead to the same class.
 */
static void settle_with(const char *output, const char *part, const struct claims *own,
                        struct plan *plan, struct error *error) {
    struct strings theirs = parts_claims(part);
    size_t shared = 0;
    for (size_t i = 0; i < theirs.count; i++)
        shared += map_get(&own->sources, theirs.at[i]) != NULL;
    struct error refusal = {0};
    bool keeps =
        shared && !parts_close(output, part, &refusal) && refusal.status == STATUS_BAD_INPUT;
    for (size_t i = 0; keeps && i < theirs.count; i++) {
        struct source *source = map_get(&own->sources, theirs.at[i]);
        if (source) {
            map_put(&plan->taken, theirs.at[i], source);
            plan_again(plan, source);
        }
    }
    if (keeps && (plan->count || getenv("SLURM_JOB_ID")))
        log_warning("%s; %zu model%s left to that", refusal.message, shared,
                    shared == 1 ? " is" : "s are");
    else if (refusal.status)
        *error = refusal;
    strings_free(&theirs);
}

static void copy_run(const struct results *all, const char *id, struct results *seed) {
    const struct run *run = results_find(all, &run_type, id);
    if (run && !results_find(seed, &run_type, id))
        results_put(seed, &run_type, record_copy(&run_type, run));
}

static void copy_curve(const struct results *all, const struct curve *curve, struct results *seed) {
    results_put(seed, &curve_type, record_copy(&curve_type, curve));
    copy_run(all, curve->run, seed);
    for (size_t i = 0; i < curve->points.count; i++) {
        results_put(seed, &point_type, record_copy(&point_type, curve->points.at[i]));
        copy_run(all, curve->points.at[i]->run, seed);
    }
}

/* Takes the claimed curves, and the runs that worked on them or were earlier starts of this job,
 * with their devices and canaries. The copies borrow the series' files from `all`. */
static void select_seed(const struct results *all, const struct claims *claims,
                        const struct run *run, struct results *seed) {
    for (size_t i = 0; i < all->curves.count; i++) {
        const struct curve *curve = all->curves.at[i];
        char *claim = plan_claim(curve->model, curve->device_class);
        if (curve->kind != CURVE_CANARY && map_get(&claims->sources, claim))
            copy_curve(all, curve, seed);
        free(claim);
    }
    for (size_t i = 0; i < all->task_records.count; i++)
        if (results_find(seed, &curve_type, all->task_records.at[i]->curve))
            copy_run(all, all->task_records.at[i]->run, seed);
    for (size_t i = 0; *run->slurm_job && i < all->runs.count; i++)
        if (text_equal(all->runs.at[i]->slurm_job, run->slurm_job) &&
            all->runs.at[i]->outcome != RUN_RUNNING)
            copy_run(all, all->runs.at[i]->id, seed);
    for (size_t i = 0; i < all->curves.count; i++)
        if (all->curves.at[i]->kind == CURVE_CANARY &&
            results_find(seed, &run_type, all->curves.at[i]->run))
            copy_curve(all, all->curves.at[i], seed);
    for (size_t i = 0; i < all->devices.count; i++)
        if (results_find(seed, &run_type, all->devices.at[i]->run))
            results_put(seed, &device_type, record_copy(&device_type, all->devices.at[i]));
}

/* The seed goes to the part's own file at once, since others will replace the files that it is
 * from. An HDF5 file has no place for the records of tasks. */
static bool open_seeded(const char *output, const struct plan *plan, struct recorder *recorder,
                        struct error *error) {
    struct claims claims = claims_of(plan);
    struct results all = {0}, seed = {0};
    bool ok = store_read_quietly(output, &all, error);
    select_seed(&all, &claims, recorder->run, &seed);
    char *part = ok ? parts_add(output, &claims.list, error) : NULL;
    ok = part && (!seed.by_id.count || store_write(part, &seed, &(struct strings){0}, error)) &&
         recorder_open(recorder, part, false, error);
    for (size_t i = 0; ok && i < all.task_records.count; i++) {
        const struct task_record *task = all.task_records.at[i];
        if ((task->flying || task->deaths) && results_find(&seed, &curve_type, task->curve))
            recorder_add(recorder, &task_record_type, record_copy(&task_record_type, task));
    }
    free(part);
    results_free(&seed);
    results_free(&all);
    claims_free(&claims);
    return ok;
}

bool part_open(const char *output, struct plan *plan, struct recorder *recorder,
               struct error *error) {
    struct store *whole = store_hold(output, error);
    if (!whole)
        return false;
    struct strings parts = parts_list(output);
    struct claims wanted = claims_of(plan);
    for (size_t i = 0; i < parts.count && !error->status; i++)
        settle_with(output, parts.at[i], &wanted, plan, error);
    bool ok = !error->status && open_seeded(output, plan, recorder, error);
    store_release(whole);
    claims_free(&wanted);
    strings_free(&parts);
    record_set_json(&recorder->run->other_parts, cJSON_Duplicate(plan->other_parts, true));
    return ok;
}

bool part_gather(const char *output, struct error *error) {
    struct strings inputs = {0};
    struct results all = {0};
    struct error cause = {0};
    strings_add(&inputs, output);
    bool ok = merge_files(&inputs, output, &all, &cause);
    results_free(&all);
    strings_free(&inputs);
    /* A run of the whole sweep may have begun since this part was closed, and has gathered it. */
    char *owner = ok ? NULL : store_owner(output);
    ok = ok || owner || error_set_write(error, "%s", cause.message);
    free(owner);
    return ok;
}
