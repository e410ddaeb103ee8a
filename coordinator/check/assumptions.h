/* What `run` would assume about a model's inputs. */
#ifndef BATCHSWEEP_CHECK_ASSUMPTIONS_H
#define BATCHSWEEP_CHECK_ASSUMPTIONS_H

#include "common/spec/model.h"

/* For an ONNX model, prints that on stderr, or warns of what would fail its curves and
 * returns false. */
bool assumptions_print(const struct spec_model *model);

#endif
