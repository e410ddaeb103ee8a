"""What `export` chooses, and how it tells Triton. The figures are made up; the files are real."""

import json
import os
import shutil

import h5py
import made_up
import onnx
import pytest
from harness import ROOT, batchsweep, need
from onnx_models import PROBE, linear
from sweeps import Sweep
from triton_models import export, external, read_config, triton_messages

FAST = {1: 2.0, 2: 2.2, 4: 2.6, 8: 3.4, 16: 6.8}  # the recommended batch is 8
SLOW = {batch: 2 * ms for batch, ms in FAST.items()}
SLOWEST = {batch: 4 * ms for batch, ms in FAST.items()}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """The run of a real sweep of three files, for its folder and hashes, and their contents."""
    need(PROBE.exists(), "ONNX Runtime was not found when batchsweep was built")
    folder = tmp_path_factory.mktemp("measured")
    for name in ("fixed", "outside"):
        (folder / name).mkdir()
    external(folder / "outside")
    escaping = onnx.load(folder / "outside/model.onnx", load_external_data=False)
    escaping.graph.initializer[0].external_data[0].value = "../outside/data/w.bin"
    (folder / "outside/model.onnx").write_bytes(escaping.SerializeToString())
    linear(folder)
    linear(folder / "fixed", batch=1)
    paths = ["model.onnx", "fixed/model.onnx", "outside/model.onnx"]
    sweep = Sweep(folder, *({"name": path, "onnx": path} for path in paths), batch_sizes=[1])
    sweep.run("--backends", "onnx-cpu", status=None)
    with h5py.File(sweep.output) as file:
        run = {key: file["runs"][0][key].decode() for key in ("folder", "files")}
        return run, {row["model"].decode(): row["content"].decode() for row in file["curves"][:]}


class Night(made_up.Sweep):
    def __init__(self, folder, measured):
        super().__init__()
        self.folder, self.repository = folder, folder / "repository"
        self.stored, self.contents = measured

    def onnx(self, model, latencies, backend="onnx-cpu", file="model.onnx", options=None, **keys):
        settings = {"onnx": file, "options": options or {}}
        keys = {"settings": settings, "content": self.contents.get(file, ""), **keys}
        return self.curve(model, backend, latencies, **keys)

    def results(self):
        points = [{"threads": 6, **point} for point in self.points]
        runs = [{"id": self.run, "started": made_up.STARTED, "outcome": "done", **self.stored}]
        path = self.folder / "results.h5"
        return made_up.result_files.write(path, runs, self.devices, self.curves, points)

    def export(self, *flags, **how):
        return export(self.results(), self.repository, *flags, cwd=self.folder, **how)

    def config(self, name="m"):
        return read_config(self.repository / name)

    def names(self):
        return sorted(os.listdir(self.repository))


@pytest.fixture
def night(tmp_path, measured):
    return Night(tmp_path, measured)


def parameters(config):
    return {key: value.string_value for key, value in config.parameters.items()}


def accelerators(config):
    found = config.optimization.execution_accelerators.gpu_execution_accelerator
    return {each.name: dict(each.parameters) for each in found}


def instances(config):
    (group,) = config.instance_group
    return group.count, triton_messages().ModelInstanceGroup.Kind.Name(group.kind)


def test_the_winner_gets_its_recommended_batch_and_its_threads(night):
    night.onnx("m", SLOW)
    varied = {"intra_op_num_threads": 2}
    settings = {"onnx": "model.onnx", "options": varied, "vary": varied}
    night.onnx("m", FAST, settings=settings, variant={"options": varied})
    assert night.export()["stderr"] == ""
    config = night.config()
    assert (config.max_batch_size, instances(config)) == (8, (1, "KIND_CPU"))
    assert config.dynamic_batching.max_queue_delay_microseconds == 0
    assert parameters(config) == {"intra_op_thread_count": "2", "inter_op_thread_count": "6"}
    assert not config.HasField("optimization")


def test_a_latency_budget_lowers_the_cap(night):
    night.onnx("m", FAST)
    night.export("--latency-budget-ms", 3)
    assert night.config().max_batch_size == 4


@pytest.mark.parametrize("fault, cap", [(4, 2), (1, 0)])
def test_the_cap_stays_below_a_size_that_was_wrong(night, fault, cap):
    night.onnx("m", {**FAST, fault: "wrong"})
    stderr = night.export()["stderr"]
    assert night.config().max_batch_size == cap
    assert ("not the recommended 8" if cap else "its batch 1 ended as `wrong`") in stderr


def test_sizes_below_the_smallest_that_was_measured_are_named(night):
    night.onnx("m", {16: 4.0, 64: 8.0})
    assert "No size below 16 was run or checked" in night.export()["stderr"]
    assert night.config().max_batch_size == 64


def test_a_row_of_one_device_is_named_by_it(tmp_path):
    results = ROOT / "tests/fixtures/v1-resume/done.h5"
    stderr = export(results, tmp_path, "--filter-in", "model:upload", status=3)["stderr"]
    assert stderr.splitlines() == [
        f"warning: upload on {device} is not exported: "
        "Only inference on one device is exported, and it measures bandwidth."
        for device in ("GPU-0", "GPU-1")
    ]


def test_session_options_get_tritons_names(night):
    options = {
        "graph_optimization_level": "basic",
        "execution_mode": "parallel",
        "inter_op_num_threads": 3,
        "enable_cpu_mem_arena": False,
        "enable_mem_pattern": True,
        "custom_ops_library": 'o"ps.so',
        "session": {"session.use_device_allocator_for_initializers": True, "session.other": 1},
    }
    night.onnx("m", FAST, options=options)
    night.onnx("fell_back", FAST, message='Using graph_optimization_level "extended", because')
    night.onnx("off", FAST, options={"graph_optimization_level": "disable"})
    assert "options.session.session.other, which Triton has no" in night.export()["stderr"]
    assert parameters(night.config()) == {
        "intra_op_thread_count": "6",
        "inter_op_thread_count": "3",
        "execution_mode": "1",
        "enable_mem_arena": "0",
        "enable_mem_pattern": "1",
        "session.use_device_allocator_for_initializers": "1",
    }
    levels = {name: night.config(name).optimization.graph.level for name in night.names()}
    assert levels == {"m": -1, "fell_back": 1, "off": 2}
    library = night.stored["folder"] + '/o"ps.so'
    assert night.config().model_operations.op_library_filename == [library]


def test_cuda_keeps_its_precision_and_options(night):
    cuda = {"cudnn_conv_algo_search": "HEURISTIC", "gpu_mem_limit": 2**33, "prefer_nhwc": True}
    night.onnx("m", FAST, "onnx-cuda", dtype="fp32", options={"cuda": cuda, "transfers": True})
    night.onnx("tf32", FAST, "onnx-cuda", dtype="tf32")
    night.export()
    config = night.config()
    assert instances(config) == (1, "KIND_GPU")
    assert accelerators(config) == {"cuda": {"use_tf32": "0", "prefer_nhwc": "1"}}
    assert parameters(config)["cudnn_conv_algo_search"] == "1"
    assert parameters(config)["gpu_mem_limit"] == "8589934592"
    assert accelerators(night.config("tf32")) == {}


def test_tensorrt_keeps_its_precision_and_options(night):
    modes = {"fp32": "FP32", "tf32": "FP32", "fp16": "FP16", "bf16": "BF16", "int8": "INT8"}
    options = {"trt_max_workspace_size": 1024, "trt_sparsity_enable": True, "trt_new": 1}
    for dtype in modes:
        night.onnx(dtype, FAST, "onnx-tensorrt", dtype=dtype, options={"tensorrt": options})
    notes = {row["name"]: " ".join(row["notes"]) for row in night.export()["models"]}
    for dtype, mode in modes.items():
        assert accelerators(night.config(dtype))["tensorrt"] == {
            "precision_mode": mode,
            "max_workspace_size_bytes": "1024",
            "trt_sparsity_enable": "1",
        }
        assert "options.tensorrt.trt_new" in notes[dtype]
        assert ("NVIDIA_TF32_OVERRIDE=0" in notes[dtype]) == (dtype == "fp32")


UNLOADABLE = {
    "torch-compile runs no ONNX file": {"backend": "torch-compile", "settings": {"python": "a:b"}},
    "it is a command": {"settings": {"command": ["probe"]}},
    "it is a .ort file": {"file": "model.ort"},
    "is outside its folder": {"file": "outside/model.onnx"},
}


@pytest.mark.parametrize("flags", [(), ("--slo-ms", 60)])
@pytest.mark.parametrize("reason", UNLOADABLE)
def test_a_winner_that_triton_cannot_load_gives_way_to_the_best_that_it_can(night, reason, flags):
    night.onnx("winner", FAST, group="m", **UNLOADABLE[reason])
    night.onnx("third", SLOWEST, group="m")
    night.onnx("second", SLOW, group="m")
    stderr = night.export(*flags)["stderr"]
    assert "Triton cannot load the winner, winner / " in stderr and reason in stderr
    assert "The best that it can load is second / onnx-cpu." in stderr
    assert night.names() == ["m"]
    assert "for second / onnx-cpu" in (night.repository / "m/config.pbtxt").read_text()


def test_a_model_without_a_loadable_curve_is_a_finding_and_the_rest_is_written(night):
    night.curve("product", "openblas", FAST, settings={"bmm": {"m": 1, "k": 1, "n": 1}})
    assert "openblas runs no ONNX file" in night.export(status=3)["stderr"]
    assert not night.repository.exists()
    night.onnx("broken", {1: "crashed"}, status="failed")
    night.onnx("m", FAST)
    answer = night.export(status=3)
    assert [row["model"] for row in answer["skipped"]] == ["product", "broken"]
    assert "broken on toy is not exported: failed: no backend gave" in answer["stderr"]
    assert night.names() == ["m"]


def test_gangs_and_training_are_passed_by_and_cause_no_suffix(night):
    night.onnx("m", FAST)
    night.onnx("m", FAST, gpus=2)
    night.curve("m", "torch-eager", FAST, variant={"mode": "train"})
    stderr = night.export()["stderr"]
    assert "several devices" in stderr and "training" in stderr
    assert night.names() == ["m"]


def test_a_suffix_names_only_what_tells_rows_apart(night):
    for length in (128, 512):
        night.onnx("bert", FAST, variant={"dims": {"length": length}})
    for device_class in ("NVIDIA A100", "NVIDIA H100"):
        night.onnx("vit", FAST, variant={"dims": {"side": 224}}, device_class=device_class)
    night.onnx("lone", FAST, variant={"dims": {"side": 224}})
    night.onnx("vit-NVIDIA_A100", FAST)
    night.onnx("e" * 300, FAST)
    night.onnx("e" * 301, FAST)
    names = [row["name"] for row in night.export()["models"]]
    assert names[:2] == ["bert-length_128", "bert-length_512"]
    assert names[3:6] == ["vit-NVIDIA_H100", "lone", "vit-NVIDIA_A100"]
    assert names[2].startswith("vit-NVIDIA_A100-")
    assert all(name.startswith("e" * 200 + "-") for name in names[6:])
    assert [night.config(name).name for name in night.names()] == sorted(names)
    shutil.rmtree(night.repository)
    night.export("--filter-in", "device_class:NVIDIA H100")
    assert night.names() == ["vit"]


@pytest.mark.parametrize("make", [os.mkdir, os.mknod, lambda path: os.symlink("nowhere", path)])
def test_it_never_overwrites_and_then_writes_nothing(night, make):
    night.onnx("first", FAST)
    night.onnx("m", FAST)
    night.repository.mkdir()
    make(night.repository / "m")
    assert "repository/m already exists" in night.export(status=2)["stderr"]
    assert night.names() == ["m"]
    night.export("--filter-out", "model:m")
    assert night.names() == ["first", "m"]


def test_a_failed_write_leaves_nothing(night):
    night.onnx("m", FAST)
    small_files = ["sh", "-c", 'trap "" XFSZ; exec prlimit --fsize=300 "$@"', "sh"]
    assert (
        "config.pbtxt: cannot be written" in night.export(status=74, prefix=small_files)["stderr"]
    )
    assert night.names() == []


def test_a_lost_file_matters_only_if_it_wins(night):
    night.onnx("m", FAST, group="g")
    night.onnx("gone", {**SLOW, 1: 1.0}, group="g", file="gone.onnx")
    assert "gone.onnx is missing" in night.export("--latency-budget-ms", 1.5, status=2)["stderr"]
    night.export()
    assert night.names() == ["g"]


def test_results_of_the_first_release_are_checked_by_their_one_hash(night):
    night.stored = {"folder": night.stored["folder"]}
    curve = night.onnx("m", FAST, content=night.contents["fixed/model.onnx"])
    assert "have changed" in night.export(status=2)["stderr"]
    curve["content"] = night.contents["model.onnx"]
    night.export()
    assert night.names() == ["m"]


@pytest.mark.parametrize(
    "flags", [(), ("--queue-delay-ms", 1.5, "--overhead-ms", 1), ("--arrivals", "bursts.txt")]
)
def test_with_a_bound_it_writes_the_plan_of_capacity(night, flags):
    night.onnx("m", {batch: 20.0 + 2 * batch for batch in (1, 2, 4, 8, 16, 32, 64)}, "onnx-cuda")
    night.onnx("m", {batch: 70.0 + batch / 10 for batch in (1, 64)}, "onnx-tensorrt")
    bursts = [burst + item / 1000 for burst in range(400) for item in range(5)]
    (night.folder / "bursts.txt").write_text("\n".join(map(str, bursts)))
    flags = ("--slo-ms", 84, *flags)
    done = batchsweep("capacity", night.results(), "--format=json", *flags, cwd=night.folder)
    (plan,), (row,) = json.loads(done.stdout)["plans"], night.export(*flags)["models"]
    assert row["assumed"].startswith("replayed" if "--arrivals" in flags else "Poisson")
    assert f"# Assumed: {row['assumed']}." in (night.repository / "m/config.pbtxt").read_text()
    for key in ("backend", "max_batch", "queue_delay_ms", "rate_per_replica", "p99_ms"):
        assert row[key] == plan[key]
    config = night.config()
    assert plan["backend"] == "onnx-cuda" and "tensorrt" not in accelerators(config)
    assert config.max_batch_size == plan["max_batch"] < 64
    delay = config.dynamic_batching.max_queue_delay_microseconds
    assert delay == round(1000 * plan["queue_delay_ms"])


def test_with_a_bound_a_model_that_triton_cannot_batch_is_planned_unbatched(night):
    night.onnx("m", FAST, file="fixed/model.onnx")
    (row,) = night.export("--slo-ms", 60)["models"]
    assert night.config().max_batch_size == 0
    assert 300 < row["rate_per_replica"] < 1000 / FAST[1]
    assert "one request at a time" in row["notes"][0]


def test_a_bound_that_nothing_meets_is_a_finding(night):
    night.onnx("m", FAST)
    assert "even a lone request" in night.export("--slo-ms", 1, status=3)["stderr"]
    assert not night.repository.exists()


@pytest.mark.parametrize(
    "flags, message",
    [
        ((), "--to DIR"),
        (("--to", ""), "--to DIR"),
        (("--to", "out", "--max-batch", 4), "--max-batch needs --slo-ms"),
        (("--to", "out", "--slo-ms", 9, "--latency-budget-ms", 9), "but not both"),
        (("--to", "out", "--filter-in", "model:n"), "the filters keep no curve"),
    ],
)
def test_bad_flags_are_named(night, flags, message):
    night.onnx("m", FAST)
    done = batchsweep("export", night.results(), *flags, cwd=night.folder, status=2)
    assert message in done.stderr
    assert os.listdir(night.folder) == ["results.h5"]
