/* Gives models their names. A default name is the shortest end of the model's path that no other
 * model has, so that it does not depend on the order of the models. */
#ifndef BATCHSWEEP_SPEC_NAMES_H
#define BATCHSWEEP_SPEC_NAMES_H

#include "common/spec/fault.h"
#include "common/spec/model.h"

/* The key under which each match of a named pattern holds that name, until names_assign. */
#define NAMES_PREFIX "name_prefix"

/* Makes the default name of a model that was found in a folder hold all of `inner_path`, its path
 * there. In a model repository, only the sub-folders tell one model.onnx from another. */
void names_keep_folders(cJSON *entry, const char *inner_path);

/* A name that is given twice is a fault. */
bool names_assign(struct spec_models *models, struct spec_models *canaries, struct fault *fault);

#endif
