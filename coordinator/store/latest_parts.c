#include "coordinator/store/latest_parts.h"

#include "common/util/json.h"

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
                                const char *name) {
    vec_push(&parts->sets, (struct part_set){job, text_copy(name),
                                             memory_new(parts->count, sizeof(struct run *))});
    return &parts->sets.at[parts->sets.count - 1];
}

static bool is_later(const struct run *run, const struct run *other) {
    if (!other || (run->outcome == RUN_RUNNING) != (other->outcome == RUN_RUNNING))
        return !other || run->outcome == RUN_RUNNING;
    return run->started > other->started;
}

static void place(const struct latest_parts *parts, struct part_set *set, struct run *run) {
    if ((size_t)run->shard < parts->count && is_later(run, set->runs[run->shard]))
        set->runs[run->shard] = run;
}

static void find_submitted(const struct results *results, const struct submission *submission,
                           struct latest_parts *parts) {
    parts->count = (size_t)submission->parts;
    for (size_t i = 0; parts->count && i < submission->jobs.count; i++) {
        const struct submitted_job *job = &submission->jobs.at[i];
        struct part_set *set = add_set(parts, job, job->on);
        for (size_t j = 0; j < results->runs.count; j++)
            if (is_of_job(results->runs.at[j], job))
                place(parts, set, results->runs.at[j]);
    }
}

static void find_by_hand(const struct results *results, const struct run *last,
                         struct latest_parts *parts) {
    parts->count = last->shards > 0 && last->shards <= MAX_SHARDS ? (size_t)last->shards : 0;
    for (size_t i = 0; parts->count && i < results->runs.count; i++) {
        struct run *run = results->runs.at[i];
        if (run->shards != last->shards)
            continue;
        char *classes = latest_parts_classes(run);
        struct part_set *set = NULL;
        for (size_t j = 0; !set && j < parts->sets.count; j++)
            set = text_equal(parts->sets.at[j].name, classes) ? &parts->sets.at[j] : NULL;
        place(parts, set ? set : add_set(parts, NULL, classes), run);
        free(classes);
    }
}

/* The submission counts until a run that it did not start comes after it. */
struct latest_parts latest_parts_find(const struct results *results,
                                      const struct submission *submission) {
    const struct run *last = NULL;
    for (size_t i = 0; i < results->runs.count; i++)
        last = is_later(results->runs.at[i], last) ? results->runs.at[i] : last;
    bool submitted = !last || last->started < submission->time;
    for (size_t i = 0; last && i < submission->jobs.count; i++)
        submitted = submitted || is_of_job(last, &submission->jobs.at[i]);
    struct latest_parts parts = {0};
    if (submitted)
        find_submitted(results, submission, &parts);
    else
        find_by_hand(results, last, &parts);
    return parts;
}

void latest_parts_free(struct latest_parts *parts) {
    for (size_t i = 0; i < parts->sets.count; i++) {
        free(parts->sets.at[i].name);
        free(parts->sets.at[i].runs);
    }
    free(parts->sets.at);
}
