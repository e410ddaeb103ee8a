#include "coordinator/store/latest_parts.h"

#include "common/util/json.h"
#include "common/util/sort.h"

char *latest_parts_classes(const struct run *run) {
    cJSON *by_class = cJSON_Parse(run->other_parts), *models;
    struct text classes = {0};
    cJSON_ArrayForEach (models, by_class)
        text_add_item(&classes, ", ", "%s", models->string ? models->string : "");
    cJSON_Delete(by_class);
    return text_take(&classes);
}

static bool is_of_job(const struct run *run, const struct submitted_job *job) {
    const char *id = *run->slurm_array ? run->slurm_array : run->slurm_job;
    return *id && text_starts_with(job->name, id) && strchr(";", job->name[strlen(id)]);
}

static struct part_set *add_set(struct latest_parts *parts, const struct submitted_job *job,
                                const char *name, size_t count) {
    vec_push(parts, (struct part_set){job, text_copy(name), memory_new(count, sizeof(struct run *)),
                                      count});
    return &parts->at[parts->count - 1];
}

static bool is_later(const struct run *run, const struct run *other) {
    if (!other || (run->outcome == RUN_RUNNING) != (other->outcome == RUN_RUNNING))
        return !other || run->outcome == RUN_RUNNING;
    return run->started > other->started;
}

static const struct run *last_run(const struct results *results) {
    const struct run *last = NULL;
    for (size_t i = 0; i < results->runs.count; i++)
        last = is_later(results->runs.at[i], last) ? results->runs.at[i] : last;
    return last;
}

static void place(struct part_set *set, struct run *run) {
    if ((size_t)run->shard < set->count && is_later(run, set->runs[run->shard]))
        set->runs[run->shard] = run;
}

static void find_submitted(const struct results *results, const struct submission *submission,
                           struct latest_parts *parts) {
    for (size_t i = 0; submission->parts && i < submission->jobs.count; i++) {
        const struct submitted_job *job = &submission->jobs.at[i];
        struct part_set *set = add_set(parts, job, job->on, (size_t)submission->parts);
        for (size_t j = 0; j < results->runs.count; j++)
            if (is_of_job(results->runs.at[j], job))
                place(set, results->runs.at[j]);
    }
}

static int latest_first(const void *left, const void *right) {
    const struct run *a = *(struct run *const *)left, *b = *(struct run *const *)right;
    return is_later(b, a) - is_later(a, b);
}

/* On each class, the latest run says how many parts there are. Any others show only while live. */
static void find_by_hand(const struct results *results, struct latest_parts *parts) {
    struct run **runs = memory_copy(results->runs.at, results->runs.count, sizeof *runs);
    qsort(runs, results->runs.count, sizeof *runs, latest_first);
    for (size_t i = 0; i < results->runs.count; i++) {
        struct run *run = runs[i];
        if (run->shards < 1 || run->shards > MAX_SHARDS)
            continue;
        char *classes = latest_parts_classes(run);
        struct part_set *set = NULL;
        bool known = false;
        for (struct part_set *each = parts->at; each && each < parts->at + parts->count; each++) {
            known |= text_equal(each->name, classes);
            set =
                text_equal(each->name, classes) && each->count == (size_t)run->shards ? each : set;
        }
        if (!set && (!known || run->outcome == RUN_RUNNING))
            set = add_set(parts, NULL, classes, (size_t)run->shards);
        if (set)
            place(set, run);
        free(classes);
    }
    free(runs);
}

/* The submission counts until a run that it did not start comes after it. */
struct latest_parts latest_parts_find(const struct results *results,
                                      const struct submission *submission) {
    const struct run *last = last_run(results);
    bool submitted = !last || last->started < submission->time;
    for (size_t i = 0; last && i < submission->jobs.count; i++)
        submitted = submitted || is_of_job(last, &submission->jobs.at[i]);
    struct latest_parts parts = {0};
    if (submitted)
        find_submitted(results, submission, &parts);
    else if (last->shards)
        find_by_hand(results, &parts);
    return parts;
}

void latest_parts_free(struct latest_parts *parts) {
    for (size_t i = 0; i < parts->count; i++) {
        free(parts->at[i].name);
        free(parts->at[i].runs);
    }
    free(parts->at);
}

struct placed_curve {
    size_t model, arrival;
    struct curve *curve;
};

static int by_model(const void *left, const void *right) {
    const struct placed_curve *a = left, *b = right;
    return a->model != b->model ? ORDER(a->model, b->model) : ORDER(a->arrival, b->arrival);
}

void latest_parts_order_curves(struct results *results) {
    const struct run *last = last_run(results);
    if (!last || !last->shards)
        return;
    cJSON *spec = cJSON_Parse(last->spec), *models = json_get(spec, "models"), *model;
    size_t *places = memory_new((size_t)cJSON_GetArraySize(models), sizeof *places), count = 0;
    struct map by_name = {0};
    cJSON_ArrayForEach (model, models) {
        places[count] = count;
        map_put(&by_name, json_text(model, "name", ""), &places[count++]);
    }
    struct placed_curve *placed = memory_new(results->curves.count, sizeof *placed);
    for (size_t i = 0; i < results->curves.count; i++) {
        const size_t *found = map_get(&by_name, results->curves.at[i]->model);
        placed[i] = (struct placed_curve){found ? *found : count, i, results->curves.at[i]};
    }
    qsort(placed, results->curves.count, sizeof *placed, by_model);
    for (size_t i = 0; i < results->curves.count; i++)
        results->curves.at[i] = placed[i].curve;
    free(placed);
    map_free(&by_name);
    free(places);
    cJSON_Delete(spec);
}
