"""A double of `enroot start [--mount A:B]... [--env NAME]... FOLDER COMMAND...`, for root.

As enroot does, it gives the command another root with its own /tmp, closes the descriptors above 2,
clears the environment and leaves the working directory. Run it under `unshare --mount`.
"""

import argparse
import os
import subprocess
import sys

parser = argparse.ArgumentParser()
parser.add_argument("--mount", action="append", default=[])
parser.add_argument("--env", action="append", default=[])
parser.add_argument("image")
parser.add_argument("command", nargs=argparse.REMAINDER)
options = parser.parse_args(sys.argv[2:])


def mount(target, *source):
    os.makedirs(options.image + target, exist_ok=True)
    subprocess.run(["mount", *source, options.image + target], check=True)


mount("/tmp", "-t", "tmpfs", "tmpfs")
for pair in ["/proc:/proc", "/sys:/sys", "/dev:/dev", *options.mount]:
    source, target = pair.split(":")
    mount(target, "--rbind", source)
os.chroot(options.image)
os.chdir("/")
os.closerange(3, 1024)
kept = {name: os.environ.get(name, "") for name in options.env}
os.execvpe(options.command[0], options.command, {"PATH": "/usr/bin", **kept})
