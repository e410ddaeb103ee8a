#include <dlfcn.h>

#include "common/util/memory.h"
#include "common/util/text.h"
#include "tests/doubles/onnxruntime/double.h"

struct pretend pretend;

bool pretend_trouble(const char *name) {
    const char *trouble = getenv("ORT_DOUBLE_TROUBLE");
    return trouble && text_equal(trouble, name);
}

void pretend_log(OrtLoggingLevel severity, const char *message) {
    pretend.log(pretend.log_context, severity, "onnxruntime", "", "double", message);
}

/* The real library's line on placement, whose wording the probe relies on, with another provider.
 */
static void relay_log(void *context, OrtLoggingLevel severity, const char *category,
                      const char *log_id, const char *location, const char *message) {
    static const char cpu[] = "CPUExecutionProvider";
    const char *name = strstr(message, "placed on [") ? strstr(message, cpu) : NULL;
    if (!name || !pretend.provider || pretend_trouble("all_on_cpu")) {
        pretend.log(context, severity, category, log_id, location, message);
        return;
    }
    char *line = text_format("%.*s%s%s", (int)(name - message), message, pretend.provider,
                             name + strlen(cpu));
    pretend_log(severity, line);
    free(line);
    static const char *const fallen[] = {
        " Node(s) placed on [CPUExecutionProvider]. Number of nodes: 3", "  Gather (a)",
        "  Concat (b)", "  Gather (c)"};
    for (size_t i = 0; pretend_trouble("some_on_cpu") && i < COUNT_OF(fallen); i++)
        pretend_log(severity, fallen[i]);
}

static OrtStatus *create_env(OrtLoggingFunction log, void *context, OrtLoggingLevel severity,
                             const char *log_id, OrtEnv **env) {
    pretend.log = log;
    pretend.log_context = context;
    return pretend.real->CreateEnvWithCustomLogger(relay_log, context, severity, log_id, env);
}

static const OrtApiBase *real_base(void) {
    void *library = dlopen(REAL_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        abort();
    const OrtApiBase *(*get_base)(void);
    *(void **)&get_base = dlsym(library, "OrtGetApiBase");
    return get_base();
}

static const OrtApi *get_api(uint32_t version) {
    static OrtApi api;
    pretend.real = real_base()->GetApi(version);
    api = *pretend.real;
    api.CreateEnvWithCustomLogger = create_env;
    providers_install(&api);
    binding_install(&api);
    return &api;
}

static const char *get_version(void) {
    return real_base()->GetVersionString();
}

const OrtApiBase *OrtGetApiBase(void) {
    static const OrtApiBase base = {get_api, get_version};
    return &base;
}
