#include "common/mpi/message.h"

#include <limits.h>

#include "common/util/json.h"
#include "common/util/log.h"

/* The names of the first and last messages of a run never change, so that ranks of different
 * versions can report the mismatch and exit. */
static const struct {
    const char *name;
    const struct record_type *body;
    bool for_worker;
} types[] = {
    [MESSAGE_UNKNOWN] = {"", NULL, false},
    [MESSAGE_QUERY] = {"survey", &host_query_type, true},
    [MESSAGE_ASSIGN] = {"assign", &device_type, true},
    [MESSAGE_TASK] = {"task", &task_type, true},
    [MESSAGE_CANCEL] = {"cancel", &cancel_type, true},
    [MESSAGE_STOP] = {"stop", NULL, true},
    [MESSAGE_HOST_INFO] = {"hello", &host_info_type, false},
    [MESSAGE_RESULT] = {"result", &task_result_type, false},
    [MESSAGE_STOPPED] = {"stopped", NULL, false},
    [MESSAGE_CALL] = {"call", &call_type, true},
    [MESSAGE_REPLY] = {"reply", &reply_type, true},
    [MESSAGE_HEARTBEAT] = {"beat", &ping_type, false},
    [MESSAGE_SIGNAL] = {"signal", &caught_signal_type, false},
    [MESSAGE_BYE] = {"bye", NULL, false},
};

struct message message_new(enum message_type type, int rank) {
    return (struct message){type, rank,
                            .body = types[type].body ? record_new(types[type].body) : NULL};
}

void message_free(struct message *message) {
    record_free(types[message->type].body, message->body);
    *message = (struct message){0};
}

bool message_is_for_worker(const struct message *message) {
    return types[message->type].for_worker;
}

char *message_encode(struct message message) {
    cJSON *json = message.body ? record_to_json(types[message.type].body, message.body)
                               : cJSON_CreateObject();
    cJSON_AddStringToObject(json, "type", types[message.type].name);
    cJSON_AddNumberToObject(json, "number", (double)message.number);
    char *text = json_print(json);
    cJSON_Delete(json);
    message_free(&message);
    return text;
}

static bool all_within(const struct series *series, double min, double max) {
    for (size_t i = 0; i < series->count; i++)
        if (!(series->at[i] >= min && series->at[i] <= max))
            return false;
    return series->count > 0;
}

static bool is_consistent(const struct task *task) {
    return all_within(&task->members, 0, INT_MAX) && all_within(&task->batches, 1, 0x1p53) &&
           task->goals.count == task->batches.count * GOAL_DOUBLES &&
           task->measure_values.count == STRATEGY_MAX_PARAMS;
}

struct message message_decode(const char *bytes, size_t length, int rank) {
    cJSON *json = cJSON_ParseWithLength(bytes, length);
    struct message message = {COUNT_OF(types) - 1, rank, json_integer(json, "number", 0), {NULL}};
    while (message.type && !text_equal(types[message.type].name, json_text(json, "type", "")))
        message.type--;
    const struct record_type *type = types[message.type].body;
    struct error error = {0};
    if (type && !(message.body = record_from_json(type, json, &error))) {
        log_warning("cannot read a message from rank %d: %s", rank, error.message);
        message.body = record_new(type);
    }
    if (message.type == MESSAGE_TASK && !is_consistent(message.task)) {
        log_warning("ignoring a task from rank %d, whose lists do not match", rank);
        message_free(&message);
    }
    cJSON_Delete(json);
    return message;
}
