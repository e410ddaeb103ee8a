"""Hub models from tiny configurations, with the real transformers, timm and huggingface_hub."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from conversions import Converting, dense, error_of, is_checked, python_without
from harness import ROOT, batchsweep, environment
from python_probe import PROBE, need_frameworks

sys.path.append(str(ROOT / "tests" / "doubles"))

from hub_double import HubDouble  # noqa: E402

SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 64,
}
BERT = {
    "model_type": "bert",
    "architectures": ["BertForMaskedLM"],
    "vocab_size": 99,
    "max_position_embeddings": 24,
    "type_vocab_size": 2,
    **SMALL,
}
VIT = {"model_type": "vit", "image_size": 16, "patch_size": 8, "num_channels": 3, **SMALL}
WHISPER = {
    "model_type": "whisper",
    "architectures": ["WhisperForConditionalGeneration"],
    "d_model": 24,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "num_mel_bins": 8,
    "max_source_positions": 10,
}
WAV2VEC = {
    "model_type": "wav2vec2",
    "conv_dim": [8, 8],
    "conv_stride": [40, 8],
    "conv_kernel": [40, 8],
    "vocab_size": 32,
    **SMALL,
}
LLAMA = {"model_type": "llama", "vocab_size": 99, "max_position_embeddings": 300, **SMALL}
TIMM = {"architecture": "test_resnet", "pretrained_cfg": {"input_size": [3, 32, 32]}}
SAVE = """
import torch, transformers
config = transformers.AutoConfig.from_pretrained("one")
for seed, (name, size) in enumerate([("one", "1GB"), ("two", "20KB")]):
    torch.manual_seed(seed)
    transformers.BertModel(config).save_pretrained(name, max_shard_size=size)
"""


def configure(folder, config):
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    return {"hub": folder.name, "weights": "random"}


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    """Two sets of weights for one model; the second is in shards."""
    need_frameworks("torch", "transformers", "timm")
    folder = tmp_path_factory.mktemp("checkpoints")
    configure(folder / "one", BERT)
    subprocess.run([sys.executable, "-c", SAVE], cwd=folder, env=environment(), check=True)
    return folder / "one", folder / "two"


@pytest.fixture
def hub(tmp_path, checkpoints):
    with HubDouble() as server:
        server.first = server.push("org/tiny.v1", checkpoints[0])
        server.env = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": tmp_path / "cache"}
        server.env.update(HF_HOME=tmp_path / "home", no_proxy="127.0.0.1")
        yield server
        server.shutdown()


def shapes_of(curve):
    inputs = onnx.load(curve["converted_file"]).graph.input
    return {x.name: [axis.dim_value for axis in x.type.tensor_type.shape.dim[1:]] for x in inputs}


def test_one_command_gives_one_checked_row_and_downloads_once(hub, checkpoints, tmp_path):
    sweep, how = Converting(tmp_path), {"cwd": tmp_path, "env": hub.env}
    done = batchsweep("check", "hf:org/tiny.v1", "--dtype=fp32,int8", **how)
    assert "torch-eager, torch-compile, onnx-cpu (converted)" in done.stdout
    assert hub.downloads() == ["config.json", "model.safetensors"]
    hub.push("org/tiny.v1", checkpoints[1])
    hub.requests.clear()
    brief = ["--batch-sizes=4", "--search=all", "--measure=num_steps,num_steps=2"]
    arguments = ["hf:org/tiny.v1", "--dtype=fp32,int8", "--backends=torch-eager,onnx-cpu", *brief]
    batchsweep("run", *arguments, ranks=2, **how)
    (decision,), curves = sweep.decisions(), sweep.by("backend", "dtype")
    assert not hub.requests and decision["model"] == "tiny.v1" and len(curves) == 3
    for curve in curves.values():
        assert is_checked(curve) and curve["versions"]["revision"] == hub.first
        assert curve["versions"]["class"] == "BertModel"
    assert error_of(curves["onnx-cpu", "fp32"]) < 1e-4 < error_of(curves["onnx-cpu", "int8"])
    names = "input_ids", "attention_mask", "token_type_ids"
    assert shapes_of(curves["onnx-cpu", "fp32"]) == {name: [24] for name in names}


def test_another_revision_is_measured_again(hub, checkpoints, tmp_path):
    entry = {"hub": "org/tiny.v1", "backends": "torch-eager"}
    sweep = Converting(tmp_path, entry)
    sweep.run(env=hub.env)
    second = hub.push("org/tiny.v1", checkpoints[1])
    sweep.write({**entry, "revision": second})
    assert f"revision was {hub.first}, and is now {second}" in sweep.run(env=hub.env).stderr
    assert is_checked(sweep.curve("tiny.v1"))


def test_submit_downloads_and_random_weights_need_only_the_configuration(hub, tmp_path):
    submit = ["submit", "hf:org/tiny.v1", "--gpus-per-node=0", "--dry-run"]
    batchsweep(*submit, "--weights=random", cwd=tmp_path, env=hub.env)
    assert hub.downloads() == ["config.json"]
    batchsweep(*submit, cwd=tmp_path, env=hub.env)
    assert hub.downloads() == ["config.json", "model.safetensors"]


def test_the_inputs_of_vision_and_speech_models_follow_from_their_configurations(hub, tmp_path):
    configs = {"timm": TIMM, "vit": VIT, "whisper": WHISPER, "wav2vec": WAV2VEC}
    models = [configure(tmp_path / name, config) for name, config in configs.items()]
    models[0]["backends"] = models[2]["backends"] = ["torch-eager", "onnx-cpu"]
    sweep = Converting(tmp_path, *models, backends="torch-eager", dims={"audio_samples": 4000})
    sweep.run(ranks=2, env=hub.env)
    curves = sweep.by("model", "backend")
    assert len(curves) == 6 and all(map(is_checked, curves.values())) and not hub.requests
    assert [row["dims"] for row in sweep.decisions()] == [None, None, None, "audio_samples=4000"]
    assert shapes_of(curves["timm", "onnx-cpu"]) == {"x": [3, 32, 32]}
    assert shapes_of(curves["whisper", "onnx-cpu"]) == {"input_features": [8, 20]}
    assert "Only its encoder is timed" in sweep.report()


def named(kind, architecture, **config):
    return {"model_type": kind, "architectures": [architecture], "vocab_size": 99, **config}


YARN = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 300}
WITH_IMAGES = {"text_config": LLAMA, "vision_config": VIT}


@pytest.mark.parametrize(
    "config, causal, context",
    [
        (LLAMA, True, 300),
        ({**LLAMA, "rope_scaling": YARN}, True, 1200),
        (named("gpt2", "GPT2LMHeadModel", n_positions=64), True, 64),
        (named("mamba", "MambaForCausalLM"), True, 0),
        ({"model_type": "own", "architectures": ["OwnForCausalLM"]}, True, 0),
        (named("gemma3", "Gemma3ForConditionalGeneration", **WITH_IMAGES), True, 300),
        (named("blip", "BlipForConditionalGeneration", **WITH_IMAGES), False, 300),
        (named("llama", "LlamaForSequenceClassification"), False, 0),
        (named("llama", "LlamaModel"), False, 0),
        (named("t5", "T5ForConditionalGeneration"), False, 0),
        (named("xlnet", "XLNetLMHeadModel", max_position_embeddings=-1), False, 0),
        (BERT, False, 24),
        (WHISPER, False, 0),
        (TIMM, False, 0),
    ],
)
def test_the_configuration_tells_whether_a_model_generates(tmp_path, config, causal, context):
    request = configure(tmp_path / "model", config)
    request.update(folder=str(tmp_path), revision="main", trust_remote_code=False, runs_here=False)
    env = environment(python_without(tmp_path, "torch", "transformers"))
    answer = json.loads(subprocess.check_output([*PROBE, "--fetch", json.dumps(request)], env=env))
    assert (answer["causal"], answer["context_tokens"]) == (causal, context)


def test_a_causal_model_generates_by_default(hub, tmp_path):
    configure(tmp_path / "tiny", {**LLAMA, "dtype": "bfloat16"})
    brief = ["--batch-sizes=2", "--search=all", "--measure=num_steps,num_steps=2"]
    arguments = ["hf:./tiny", "--weights=random", "--backends=torch-eager", *brief]
    done = batchsweep("run", *arguments, cwd=tmp_path, env=hub.env)
    curve = Converting(tmp_path).curve("tiny")
    assert "prompt_tokens=128 new_tokens=128" in done.stderr
    assert "sequence_length" not in done.stderr
    assert is_checked(curve) and curve["dtype"] == "fp32"
    assert curve["versions"]["class"] == "LlamaForCausalLM"


def test_weights_that_do_not_fit_are_not_silently_made_up(hub, checkpoints, tmp_path):
    from safetensors.numpy import load_file, save_file

    weights = load_file(checkpoints[0] / "model.safetensors")
    changed = {
        "prefixed": {f"module.{name}": value for name, value in weights.items()},
        "headless": {name: value for name, value in weights.items() if "pooler" not in name},
    }
    for name, tensors in changed.items():
        configure(tmp_path / name, BERT)
        save_file(tensors, tmp_path / name / "model.safetensors")
    sweep = Converting(tmp_path, *({"hub": name} for name in changed), backends="torch-eager")
    done = sweep.run(ranks=2, env=hub.env, status=3)
    assert "lacks 23 of the 23 weights" in sweep.curve("prefixed")["message"]
    assert is_checked(sweep.curve("headless")) and "such as pooler.dense.bias" in done.stderr


CODE = """
import pathlib, transformers
pathlib.Path("ran").touch()
class OwnConfig(transformers.BertConfig):
    model_type = "own"
class OwnModel(transformers.BertModel):
    config_class = OwnConfig
    def forward(self, input_ids):
        return super().forward(input_ids).last_hidden_state
"""


def test_a_repositorys_code_runs_only_if_the_spec_asks(hub, tmp_path):
    classes = {"AutoConfig": "own.OwnConfig", "AutoModel": "own.OwnModel"}
    config = {**BERT, "model_type": "own", "architectures": ["OwnModel"], "auto_map": classes}
    entry = configure(tmp_path / "custom", config)
    (tmp_path / "custom" / "own.py").write_text(CODE)
    np.savez(tmp_path / "real.npz", input_ids=np.arange(42).reshape(6, 7))
    sweep = Converting(tmp_path, entry, backends="torch-eager", inputs="real.npz")
    assert '"trust_remote_code": true' in sweep.run(env=hub.env, status=3).stdout
    assert not (tmp_path / "ran").exists()
    sweep.write(entry, backends="torch-eager", inputs="real.npz", trust_remote_code=True)
    sweep.run(env=hub.env)
    assert (tmp_path / "ran").exists() and is_checked(sweep.curve("custom"))


@pytest.mark.parametrize(
    "arguments, env, said",
    [
        (["hf:org/absent"], {}, "check the name"),
        (["hf:org/tiny.v1"], {"HF_HUB_OFFLINE": 1}, "on a host that has a network"),
        (["org/tiny.v1"], {}, "write hf:org/tiny.v1"),
        (["hf:./nowhere"], {}, "there is no folder"),
        (["hf:./bare"], {}, 'try "weights": "random"'),
        (["hf:./odd", "--weights=random"], {}, "give it as a `python` model"),
        (["hf:./bare", "--weights=random", "--dim=length=8"], {}, "no model has a dynamic axis"),
    ],
)
def test_a_model_that_cannot_be_had_is_refused_with_the_cause(hub, tmp_path, arguments, env, said):
    configure(tmp_path / "bare", BERT)
    configure(tmp_path / "odd", {"model_type": "informer"})
    for command in "check", "run":
        done = batchsweep(command, *arguments, cwd=tmp_path, env={**hub.env, **env}, status=2)
        assert said in done.stderr and not (tmp_path / "results.h5").exists()


def test_without_the_packages_the_other_models_are_swept(hub, checkpoints, tmp_path):
    shutil.copytree(checkpoints[0], tmp_path / "local")
    sweep = Converting(tmp_path, {"hub": "local"}, dense(tmp_path))
    env = {**hub.env, **python_without(tmp_path, "transformers")}
    done = batchsweep("check", "spec.json", cwd=tmp_path, env=env, status=2)
    assert "pip install transformers" in done.stderr
    assert "pip install transformers" in sweep.run(env=env, status=3).stdout
    assert is_checked(sweep.curve("model"))
