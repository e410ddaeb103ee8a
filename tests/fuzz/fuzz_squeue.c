/* What squeue, or a site's wrapper of it, says about a job. */
#include "coordinator/slurm/job.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char *reply = fuzz_text(bytes, length);
    struct slurm_job job = {0};
    slurm_job_parse(reply, &job, 1);
    fuzz_require(job.phase == SLURM_ENDED || (*job.state && *job.reason),
                 "a live job has a state and a reason");
    free(reply);
    return 0;
}
