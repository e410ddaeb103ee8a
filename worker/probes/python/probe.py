"""batchsweep's probe for PyTorch, JAX, TensorFlow and servers. It runs in the user's Python."""

import json
import sys

OLDEST_PYTHON = (3, 9)


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"{sys.executable} is older than Python 3.9; name another in BATCHSWEEP_PYTHON")
    if sys.argv[1:] == ["--describe"]:
        from batchsweep_probe import backends

        print(json.dumps({"backends": backends.describe()}))
    elif sys.argv[1:-1] == ["--fetch"]:
        from batchsweep_probe.hub import files

        print("\n" + json.dumps(files.answer(json.loads(sys.argv[2]))))
    elif sys.argv[1:-1] == ["--convert"]:
        from batchsweep_probe.convert import request

        print("\n" + json.dumps(request.answer(int(sys.argv[2]))))
    else:
        from batchsweep_probe import protocol

        protocol.serve()


if __name__ == "__main__":
    main()
