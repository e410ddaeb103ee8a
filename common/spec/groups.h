/* Models with one `group` are implementations of one model, and are checked against each other. So
 * they need the same inputs, which they take from the group's source: its first model that is built
 * in Python, or else its first. */
#ifndef BATCHSWEEP_SPEC_GROUPS_H
#define BATCHSWEEP_SPEC_GROUPS_H

#include "common/spec/model.h"

/* Sets the named models' `group`, `group_source` and `member_order`. An ONNX file that would get
 * other inputs than its source gains the key `source` or `inputs` in its entry and its identity. */
void groups_link(struct spec_models *models);

#endif
