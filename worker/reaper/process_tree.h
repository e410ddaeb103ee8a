/* Ends all that descends from this process, which must be a subreaper. */
#ifndef BATCHSWEEP_REAPER_PROCESS_TREE_H
#define BATCHSWEEP_REAPER_PROCESS_TREE_H

/* Returns when none is left. */
void descendants_kill(void);

#endif
