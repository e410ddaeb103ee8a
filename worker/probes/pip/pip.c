#include "worker/probes/pip/pip.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/util/child.h"
#include "common/util/file.h"
#include "common/util/json.h"

/* These outlast the restart. The first is set, if only to "", once Python has been asked. */
static const char ONNXRUNTIME[] = "BATCHSWEEP_PIP_ONNXRUNTIME",
                  FAILURE[] = "BATCHSWEEP_PIP_FAILURE";

/* Long enough for an interpreter on a cold shared file system. */
static const double TIMEOUT_S = 60;

static cJSON *ask_python(void) {
    char *script = path_installed("batchsweep/pip/find.py"), *python = child_python();
    struct text output = {0};
    struct error error = {0};
    cJSON *found = NULL;
    if (child_capture((char *[]){python, script, NULL}, TIMEOUT_S, &output, &error)) {
        const char *line = strstr(output.data, "\n{\"onnxruntime\"");
        found = line ? cJSON_Parse(line) : NULL;
        error_set(&error, "%s does not answer as Python does", python);
    }
    if (!found)
        setenv(FAILURE, error.message, true);
    free(output.data);
    free(python);
    free(script);
    return found;
}

/* The user's own library path stays first. */
static void restart_with(const char *folders, char **argv) {
    const char *given = getenv("LD_LIBRARY_PATH");
    char *path = given && *given ? text_format("%s:%s", given, folders) : text_copy(folders);
    char *program = realpath("/proc/self/exe", NULL);
    setenv("LD_LIBRARY_PATH", path, true);
    execv(program ? program : argv[0], argv);
    free(program);
    free(path);
}

void pip_use_libraries(char **argv) {
    if (getenv(ONNXRUNTIME))
        return;
    cJSON *found = ask_python();
    setenv(ONNXRUNTIME, json_text(found, "onnxruntime", ""), true);
    const char *folders = json_text(found, "library_path", "");
    if (*folders)
        restart_with(folders, argv);
    cJSON_Delete(found);
}

const char *pip_onnxruntime(void) {
    const char *path = getenv(ONNXRUNTIME);
    return path && *path ? path : NULL;
}

char *pip_describe_search(void) {
    const char *failure = getenv(FAILURE);
    if (failure)
        return text_format("on this host, and pip's packages could not be listed (%s)", failure);
    char *python = child_python();
    char *text = text_format("on this host or among the packages of %s", python);
    free(python);
    return text;
}
