/* What a user has added to a result file: groups, datasets and links, and attributes anywhere. */
#ifndef BATCHSWEEP_STORE_H5_ADDITIONS_H
#define BATCHSWEEP_STORE_H5_ADDITIONS_H

#include "coordinator/store/h5_layout.h"

/* Copies every object and attribute of the file at the path that `to` has no namesake of. */
bool h5_additions_copy(const char *path, hid_t to, struct error *error);

#endif
