"""The environment in which the unchanged programs run on the GPU doubles, in tests/doubles/cuda.

The built-in canaries need `large_us`; without it, give a sweep `"canary": false`.
Each keyword of `environment` sets GPU_DOUBLE_<KEYWORD>:

count               GPUs on the host (1)
name                product name, to which " (double)" is added ("Pretend GPU")
memory_mb           each GPU's memory (256); probe-cuda needs about 40 for itself
pinned_mb           host memory that a process may pin (1024)
seed                makes the UUIDs, so two pretend nodes differ (the host's name)
driver              the driver's version ("0.0-double")
capability          major compute capability (9)
sms                 multiprocessors (132)
mig                 1: each GPU holds one MIG instance
pid_namespace       1: NVML gives process ids of another namespace
transport           what NCCL says that it uses ("SOCKET/double"). Only one that starts with "NET/"
                    reports a lost peer or link
nvls                1: NCCL uses NVLS for messages of 64 KiB or more
connect_us          how long NCCL takes to connect the algorithm for such messages (0)
algorithm_delay_us  how much cuBLASLt's algorithms differ in speed (0)
large_us            how long a large bmm or copy takes. Such a product is then worked out only where
                    `output` looks, and is NaN elsewhere (0: all the work is done)
large_extra_us      how much longer that takes on the GPU `on` (0)
throttle            NVML's bits of reasons for lower clocks, such as SW_THERMAL (0)
power_limit_mw      the power limit that the driver enforces (400000)
clock_changes       bit N is set if reading N meets a change of clocks, and so shows HW_SLOWDOWN (0)
rests               1: the GPU is idle at every other reading, from the first
foreign             other users' processes on a GPU (0)
fault               "CALL:fail", "CALL:crash" or "CALL:hang", for a name that the doubles pass to
                    machine_fault, such as cuInit, cudaStreamSynchronize or ncclAllReduce
status              what a call of tests/doubles/idle_cuda returns at that fault (1)
fault_after         how many of a process's calls succeed before that (0)
on                  the index of the one GPU that has `throttle`, `power_limit_mw`, `foreign` and
                    `fault` (all)
"""

import json
import os
import subprocess
from pathlib import Path

from harness import BUILD, LIBEXEC, need

DOUBLES = BUILD / "doubles"
SW_POWER_CAP = 0x4
HW_SLOWDOWN = 0x8
SW_THERMAL = 0x20


def environment(folder, count=1, **settings):
    """Variables to add for a host with `count` pretend GPUs; its state is kept under `folder`."""
    need((DOUBLES / "libcuda.so.1").exists(), "the GPU doubles need the CUDA Toolkit to build")
    state = Path(folder) / "gpu-doubles"
    state.mkdir(exist_ok=True)
    settings = {"count": count, "state": state, **settings}
    libraries = filter(None, [str(DOUBLES), os.environ.get("LD_LIBRARY_PATH")])
    return {
        "LD_LIBRARY_PATH": ":".join(libraries),
        "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(count))),
        # A CUDA-aware Open MPI would look for calls that the doubles lack.
        "OMPI_MCA_opal_cuda_support": "0",
        **{f"GPU_DOUBLE_{key.upper()}": str(value) for key, value in settings.items()},
    }


def list_gpus(env):
    """What list-gpus prints with these variables added."""
    printed = subprocess.check_output([LIBEXEC / "list-gpus"], env={**os.environ, **env})
    return json.loads(printed)


def ids(env):
    """The ids of the GPUs that these variables make visible."""
    return [gpu["id"] for gpu in list_gpus(env)["gpus"]]
