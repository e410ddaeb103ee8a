/* Parts let many runs add to one result file at once, with no file locks.
 *
 * Each start of `run --shard` writes a *part*: an ordinary result file, with its own journal and
 * lease, in a new folder under FILE.d/parts. The part's *claims* name the work that it does, and it
 * begins as a copy of what is stored of that work. Readers join all parts with FILE. A writer of
 * FILE *gathers* them into it, and then removes those that are *closed*, which means that their
 * lease is free. A part that seems dead may only be suspended, so it is closed only by a run that
 * wants its work.
 *
 * Parts are made, closed by others and removed only under FILE's lease. So no two open parts have
 * the same claim, and a closed part never changes. Readers take no lease. They read the parts
 * before FILE, so a part that vanishes meanwhile is already in FILE. */
#ifndef BATCHSWEEP_STORE_PARTS_H
#define BATCHSWEEP_STORE_PARTS_H

#include "common/util/text.h"

/* The paths of the result file's parts, oldest first. */
struct strings parts_list(const char *path);

/* Whether the part's folder is still there. */
bool parts_has(const char *part);

/* If the path is that of a part, makes its folder again, after a user has removed it. */
void parts_restore_folder(const char *path);

/* The rest need the lease of FILE. */

/* Makes a part's folder, and returns the part's path, which the caller frees; NULL on failure. */
char *parts_add(const char *path, const struct strings *claims, struct error *error);

struct strings parts_claims(const char *part);

/* Evicts a dead run. A live one is bad input. */
bool parts_close(const char *path, const char *part, struct error *error);

void parts_remove(const char *part);

#endif
