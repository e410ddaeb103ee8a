/* Ends all that descends from this process, which must be a subreaper. */
#ifndef BATCHSWEEP_KEEPER_DESCENDANTS_H
#define BATCHSWEEP_KEEPER_DESCENDANTS_H

/* Returns when none is left. */
void descendants_kill(void);

#endif
