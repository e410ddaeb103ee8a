/* Which processes descend from which, read from /proc. */
#ifndef BATCHSWEEP_REAPER_PROCESS_TREE_H
#define BATCHSWEEP_REAPER_PROCESS_TREE_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether `pid` is `root` or one of its descendants. */
bool process_tree_contains(pid_t root, pid_t pid);

/* Kills all descendants of this process, which must be a subreaper, and waits for them. Returns
 * the wait status of `child`, or SIGKILL if it had been waited for already. */
int process_tree_kill(pid_t child);

#endif
