"""A real, private two-node Slurm cluster with two fake GPUs on each node.

It has its own network and PID namespaces, so it reaches no other host and leaves no process.
"""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from harness import environment, need
from sweeps import children_of, wait_until

PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
UNSHARE = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]

CONFIGURATION = """\
ClusterName=private
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
AuthInfo=socket={folder}/munge/socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/tmp-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/controller.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters={resources}
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
ReturnToService=2
MailProg=/bin/true
KillWait=5
GresTypes=gpu
{settings}
NodeName=n1 NodeHostname=n1 NodeAddr=127.0.0.1 Port=16821 CPUs=16 Gres=gpu:2
NodeName=n2 NodeHostname=n2 NodeAddr=127.0.0.1 Port=16822 CPUs=16 Gres=gpu:2
PartitionName=all Nodes=n1,n2 Default=YES State=UP
"""

BOOT = """\
set -e
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
munged --force --key-file=munge/key --socket="$PWD/munge/socket" --pid-file="$PWD/munge/pid" \\
    --log-file="$PWD/munge/log" --seed-file="$PWD/munge/seed"
slurmctld
for node in n1 n2; do
    unshare --uts sh -c "hostname $node; exec slurmd -N $node"
done
touch booted
while :; do sleep 1000 & wait; done
"""


def unavailable_reason():
    for program in "munged", "slurmctld", "slurmd", "sbatch", "ip", "unshare", "nsenter":
        if not shutil.which(program, path=PATH):
            return f"{program} is not installed"
    if os.geteuid() != 0 or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        return "a private Slurm cluster needs root, and the right to make namespaces"
    return None


class Cluster:
    def __init__(self, *settings, resources="CR_CPU"):
        """`settings` are more lines for slurm.conf."""
        self.settings = {"settings": "\n".join(settings), "resources": resources}

    def __enter__(self):
        reason = unavailable_reason()
        need(not reason, reason)
        self.folder = Path(tempfile.mkdtemp(prefix="slurm-"))
        self.folder.chmod(0o755)
        for name in "munge", "state", "n1", "n2", "tmp-n1", "tmp-n2":
            (self.folder / name).mkdir()
        (self.folder / "munge" / "key").write_bytes(os.urandom(128))
        (self.folder / "munge" / "key").chmod(0o600)
        (self.folder / "g0").symlink_to("/dev/null")
        (self.folder / "g1").symlink_to("/dev/zero")
        (self.folder / "gres.conf").write_text(f"Name=gpu File={self.folder}/g[0-1]\n")
        configuration = CONFIGURATION.format(folder=self.folder, **self.settings)
        (self.folder / "slurm.conf").write_text(configuration)
        self.environment = environment(
            {
                "PATH": PATH,
                "SLURM_CONF": self.folder / "slurm.conf",
                "OMPI_MCA_btl": "self,tcp",
                "OMPI_MCA_btl_tcp_if_include": "lo",
                "OMPI_MCA_oob_tcp_if_include": "lo",
            }
        )
        self.outer = subprocess.Popen(
            [*UNSHARE, "bash", "-c", BOOT], cwd=self.folder, env=self.environment
        )
        try:
            wait_until((self.folder / "booted").exists, "Slurm's daemons", 60)
            (self.first,) = children_of(self.outer.pid)
            wait_until(
                lambda: self.call("sinfo", "-h", "-o%D %t").stdout == "2 idle\n", "the nodes"
            )
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.outer.kill()
        self.outer.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, *words, cwd="/", env=None):
        enter = ["nsenter", "--target", str(self.first), "--net", "--pid", "--mount"]
        return subprocess.Popen(
            [*enter, "env", "--chdir", cwd, *map(str, words)],
            env={**self.environment, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def call(self, *words, status=0, **how):
        process = self.start(*words, **how)
        printed = process.communicate(timeout=300)
        done = subprocess.CompletedProcess(words, process.returncode, *printed)
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def logs(self):
        return "".join(path.read_text() for path in sorted(self.folder.glob("*.log")))

    def job(self, job):
        """The fields of `scontrol show job`."""
        words = self.call("scontrol", "show", "job", job).stdout.split()
        return dict(word.partition("=")[::2] for word in words)

    def wait_for(self, job, state):
        wait_until(lambda: self.job(job)["JobState"] == state, f"job {job}: {state}", period=0.2)

    def start_requeued(self, job):
        """Spares the two minutes for which Slurm holds a requeued job."""
        self.wait_for(job, "PENDING")
        # A step's daemon outlives it by seconds, with a socket whose name the next start needs.
        sockets = Path(f"/proc/{self.first}/net/unix")
        wait_until(lambda: f"stepd.slurm.pmix.{job}." not in sockets.read_text(), "the old step")
        time.sleep(2)  # Slurm refuses a start in the very second in which it revoked the last one
        self.call("scontrol", "update", f"JobId={job}", "StartTime=now")

    def wait_for_end(self, job, timeout=240):
        ended = ("COMPLETED", "FAILED", "TIMEOUT", "CANCELLED")
        wait_until(lambda: self.job(job)["JobState"] in ended, f"job {job}", timeout, period=0.3)
        return self.job(job)
