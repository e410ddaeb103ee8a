/* The names of a repository's models. Each is one harmless step of a path and of a URL. */
#ifndef BATCHSWEEP_EXPORT_NAMING_H
#define BATCHSWEEP_EXPORT_NAMING_H

#include "coordinator/export/deployment.h"

/* Gives each deployment that has a model a different `name`: that of its model or group, and then
 * whatever tells its row from the model's other rows. They must be in the order of the decisions.
 */
void naming_assign(struct deployments *deployments);

#endif
