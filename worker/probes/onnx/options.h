/* A spec's `options`, as ONNX Runtime's session options. */
#ifndef BATCHSWEEP_ONNX_OPTIONS_H
#define BATCHSWEEP_ONNX_OPTIONS_H

#include "worker/probes/onnx/runtime.h"

/* ONNX Runtime takes settings as two lists of text. Start from {0}. */
struct settings {
    struct strings keys, values;
};

void settings_add(struct settings *settings, const char *key, const char *value);

/* Adds the entries of options[section], if any. A key that the probe has set is an error. */
bool settings_read(struct settings *settings, const cJSON *options, const char *section,
                   struct reply *reply);
void settings_free(struct settings *settings);

/* Warns of keys that no ONNX backend knows. They may be meant for other models. */
void options_warn_unknown(const cJSON *options, struct reply *reply);

/* The caller releases *made, whether this succeeds or not. */
bool options_make(struct runtime *runtime, const struct probe_load *load, OrtSessionOptions **made,
                  struct reply *reply);

/* Removes the keys that are ONNX Runtime's. */
void options_remove_own(cJSON *options);

#endif
