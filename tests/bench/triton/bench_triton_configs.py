"""Whether a real Triton loads what `export` writes, and answers as ONNX Runtime does.

The models are those of the tests, with every kind of signature and name. Their backend is changed
to Triton's Python backend, so the server checks all but the ONNX Runtime backend's own settings.
"""

from __future__ import annotations

import sys
import tempfile
import urllib.parse
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

import numpy as np  # noqa: E402
import onnxruntime  # noqa: E402
from real_triton import Server, install, serve  # noqa: E402
from serving import report, say, use_python_backend  # noqa: E402
from triton_models import export, sweep_zoo  # noqa: E402

NUMPY_TYPES = {"FP32": "float32", "FP64": "float64", "BYTES": "object"}


def answers_right(server: Server, folder: Path) -> bool:
    """Sends what the server's own description of the model asks for, with 3 for a free size."""
    path = f"/v2/models/{urllib.parse.quote(folder.name)}"
    session = onnxruntime.InferenceSession(folder / "1" / "model.onnx")
    cap = server.ask(f"{path}/config")["max_batch_size"]
    inputs, feed = server.ask(path)["inputs"], {}
    for each, real in zip(inputs, session.get_inputs()):
        each["shape"] = [min(cap or 3, 3) if size < 0 else size for size in each["shape"]]
        kind = NUMPY_TYPES.get(each["datatype"], each["datatype"].lower())
        values = (np.arange(np.prod(each["shape"])) % 5).astype(str if kind == "object" else kind)
        each["data"] = values.tolist()
        feed[real.name] = values.astype(kind).reshape(each["shape"][: len(real.shape)])
    reply = server.ask(f"{path}/infer", {"inputs": inputs})
    got = {each["name"]: each["data"] for each in reply["outputs"]}
    names = [each.name for each in session.get_outputs()]
    return got == {name: y.ravel().tolist() for name, y in zip(names, session.run(None, feed))}


def main() -> None:
    install()
    with tempfile.TemporaryDirectory() as name:
        results, repositories = sweep_zoo(Path(name)).output, Path(name, "repositories")
        for what, flags in {"export": [], "export --slo-ms": ["--slo-ms", 50]}.items():
            repository = repositories / str(len(flags))
            export(results, repository, *flags, status=3)
            use_python_backend(repository)
            folders = sorted(repository.iterdir())
            with serve(repository) as server:
                asked = [each for each in folders if each.name != "half"]  # JSON has no fp16
                wrong = [each.name for each in asked if not answers_right(server, each)]
            say(f"wrong answers: {wrong}")
            measured = (
                f"{len(folders)} load; {len(asked) - len(wrong)} of {len(asked)} answer right"
            )
            report(f"`{what}`: models in a real Triton", measured, "all", not wrong)


if __name__ == "__main__":
    main()
