/* What a user has added to a result file: groups, datasets and links, and attributes anywhere. */
#ifndef BATCHSWEEP_STORE_H5_ADDITIONS_H
#define BATCHSWEEP_STORE_H5_ADDITIONS_H

#include "coordinator/store/h5_layout.h"

/* Copies every object and attribute of the files that `to` has no namesake of. Where two of the
 * files have the same name, it keeps the first and warns. */
bool h5_additions_copy(const struct strings *paths, hid_t to, struct error *error);

#endif
