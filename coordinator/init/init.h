/* `batchsweep init`: writes a first spec for some models, with the dynamic axes that it finds. */
#ifndef BATCHSWEEP_INIT_INIT_H
#define BATCHSWEEP_INIT_INIT_H

#include "common/spec/spec.h"

/* `spec` comes from spec_from_operands. `output` must not exist yet; NULL is stdout. */
bool init_write_spec(const struct spec *spec, const char *output, struct error *error);

#endif
