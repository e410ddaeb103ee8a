/* A model's config.pbtxt. */
#ifndef BATCHSWEEP_EXPORT_CONFIG_H
#define BATCHSWEEP_EXPORT_CONFIG_H

#include "coordinator/export/deployment.h"

/* Sets the `config` of a deployment that has a model and a name, and adds to its notes. */
void config_make(struct deployment *deployment, const struct results *results);

#endif
