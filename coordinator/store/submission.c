#include "coordinator/store/submission.h"

#include <math.h>

#include "common/records/records.h"
#include "common/util/file.h"
#include "common/util/json.h"
#include "coordinator/store/disk.h"

enum {
    MAX_FILE_BYTES = 1 << 24
};

void submission_add(struct submission *submission, const char *name, const char *on) {
    vec_push(&submission->jobs, (struct submitted_job){text_copy(name), text_copy(on)});
}

bool submission_write(const char *output, const struct submission *submission,
                      struct error *error) {
    cJSON *json = cJSON_CreateObject(), *jobs = cJSON_AddArrayToObject(json, "jobs");
    cJSON_AddNumberToObject(json, "parts", (double)submission->parts);
    cJSON_AddNumberToObject(json, "time", submission->time);
    cJSON_AddNumberToObject(json, "fresh_since", submission->fresh_since);
    for (size_t i = 0; i < submission->jobs.count; i++) {
        cJSON *job = json_append_object(jobs);
        cJSON_AddStringToObject(job, "name", submission->jobs.at[i].name);
        cJSON_AddStringToObject(job, "on", submission->jobs.at[i].on);
    }
    char *path = disk_beside(output, "job"), *text = json_print(json);
    bool ok = file_replace(path, text, strlen(text), error);
    free(text);
    free(path);
    cJSON_Delete(json);
    return ok;
}

struct submission submission_read(const char *output) {
    char *path = disk_beside(output, "job");
    struct text text = {0};
    bool found = file_read(path, MAX_FILE_BYTES, &text, &(struct error){0});
    cJSON *json = cJSON_Parse(text.data), *jobs = json_get(json, "jobs"), *job;
    int64_t parts = json_integer(json, "parts", 0);
    struct submission submission = {.parts = parts > 0 && parts <= MAX_SHARDS ? parts : 0,
                                    .time = json_number(json, "time", 0),
                                    .fresh_since = json_number(json, "fresh_since", NAN)};
    cJSON_ArrayForEach (job, jobs)
        submission_add(&submission, json_text(job, "name", ""), json_text(job, "on", ""));
    if (found && text.length && !cJSON_IsObject(json)) /* earlier releases wrote only a name */
        submission_add(&submission, text.data, "");
    cJSON_Delete(json);
    free(text.data);
    free(path);
    return submission;
}

void submission_free(struct submission *submission) {
    for (size_t i = 0; i < submission->jobs.count; i++) {
        free(submission->jobs.at[i].name);
        free(submission->jobs.at[i].on);
    }
    free(submission->jobs.at);
}
