#include "common/mpi/bodies.h"

const char *const call_op_names[] = {"ready",         "is_loaded",    "start_probe", "end_probe",
                                     "start_sensors", "read_sensors", "check",       "gang_id",
                                     "load",          "prepare",      "run",         "output",
                                     "infer",         "values",       NULL};
static const char *const reply_error_names[] = {
    "ok", "oom", "unsupported", "failed", "crashed", "timeout", "cancelled", "unwritable", NULL};

#define OF_HOST_QUERY(...) FIELD_OF(host_query, __VA_ARGS__)
#define OF_GPU_INFO(...) FIELD_OF(gpu_info, __VA_ARGS__)
#define OF_RUNTIME_INFO(...) FIELD_OF(runtime_info, __VA_ARGS__)
#define OF_HOST_INFO(...) FIELD_OF(host_info, __VA_ARGS__)
#define OF_TASK(...) FIELD_OF(task, __VA_ARGS__)
#define OF_CALL(...) FIELD_OF(call, __VA_ARGS__)
#define OF_REPLY(...) FIELD_OF(reply, __VA_ARGS__)
#define OF_TASK_RESULT(...) FIELD_OF(task_result, __VA_ARGS__)
#define OF_CANCEL(...) FIELD_OF(cancel, __VA_ARGS__)
#define OF_PING(...) FIELD_OF(ping, __VA_ARGS__)
#define OF_CAUGHT_SIGNAL(...) FIELD_OF(caught_signal, __VA_ARGS__)

#define DEFINE_BODY(name, NAME) RECORD_DEFINE(name, NAME##_FIELDS(OF_##NAME));
MESSAGE_BODIES(DEFINE_BODY)
