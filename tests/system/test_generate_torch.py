"""Generation with the real transformers, on tiny random models.

Starting a probe takes seconds, so most of these tests load its session in their own process.
"""

import importlib
import sys
import time
import types

import pytest
from conversions import Converting, error_of, is_checked
from harness import LIBEXEC
from python_probe import MODELS, need_frameworks, python_probe
from sweeps import counted, statuses

sys.path += [str(LIBEXEC / "python"), str(MODELS)]

from batchsweep_probe import errors, loading  # noqa: E402
from batchsweep_probe.request import Load  # noqa: E402

ARCHITECTURES = "gpt2 llama qwen2 gemma2 mistral mixtral phi gpt_neox opt bloom mamba"
PROMPT, NEW = 6, 8
LENGTHS = {"prompt_tokens": PROMPT, "new_tokens": NEW}


@pytest.fixture(scope="module", autouse=True)
def frameworks():
    global torch, transformers, language
    need_frameworks("torch", "transformers")
    torch, transformers, language = map(
        importlib.import_module, ["torch", "transformers", "language"]
    )


@pytest.fixture
def load(monkeypatch):
    """Gives a session and its reply, for a function that returns `made`. Dynamo traces and guards
    as ever, but Inductor, which takes most of the time, is left to the sweep below."""
    real = torch.compile
    monkeypatch.setattr(torch, "compile", lambda m, options, **how: real(m, backend="eager", **how))
    monkeypatch.setattr("gc.collect", lambda *_: 0)

    def start(made, backend="torch-eager", **entry):
        monkeypatch.setattr(language, "made", lambda: made, raising=False)
        model = {"python": "language:made", "generate": LENGTHS, **entry}
        request = {"backend": backend, "model": model, "device": {"kind": "cpu"}, "cache_dir": ""}
        parsed = Load.parse(request)
        if not parsed.generates:
            return loading.start_python(parsed, None)
        return loading.start_generation(parsed, parsed.generates, None)

    return start


def fed_tokens(model, call):
    """What the model is given in each of its passes."""
    fed = []
    hook = model.get_input_embeddings().register_forward_pre_hook(lambda _, x: fed.append(x[0]))
    call()
    hook.remove()
    return fed


@pytest.mark.parametrize("kind", ARCHITECTURES.split())
def test_each_architecture_generates_what_transformers_does_with_either_cache(load, kind):
    from batchsweep_probe.generation.decoder import Decoder

    torch.manual_seed(0)
    model = language.causal(kind)
    session, _ = load(model)
    session.prepare(3)
    fed = fed_tokens(model, lambda: session.run(1))
    assert [tuple(each.shape) for each in fed] == [(3, PROMPT)] + [(3, 1)] * (NEW - 1)
    how = {"max_new_tokens": NEW, "eos_token_id": None, "output_logits": True}
    theirs = model.generate(
        fed[0], attention_mask=torch.ones_like(fed[0]), return_dict_in_generate=True, **how
    )
    assert torch.equal(torch.cat(fed, 1), theirs.sequences[:, :-1])
    decoder = Decoder(model, PROMPT + NEW, static=kind != "mamba")

    def compared(step, logits):
        assert torch.allclose(logits, theirs.logits[step], atol=1e-4)
        return logits.argmax(-1)

    for _ in range(2):
        decoder.reset()
        assert len(list(decoder.tokens(fed[0], NEW, compared))) == NEW


def test_the_checkpoints_settings_change_nothing(load):
    model = language.causal()
    session, _ = load(model)
    session.prepare(2)
    plain = torch.cat(fed_tokens(model, lambda: session.run(1)), 1)
    model.config.use_cache = False
    model.generation_config = transformers.GenerationConfig(
        do_sample=True, num_beams=3, repetition_penalty=9.0, eos_token_id=list(range(200))
    )
    session, _ = load(model)
    session.prepare(2)
    assert torch.equal(torch.cat(fed_tokens(model, lambda: session.run(1)), 1), plain)


@pytest.mark.parametrize("new_tokens", [1, NEW])
def test_the_clock_is_read_when_the_device_has_the_first_token_and_the_last(
    load, monkeypatch, new_tokens
):
    model = language.causal()
    session, _ = load(model, generate={**LENGTHS, "new_tokens": new_tokens})
    session.prepare(2)
    # A double of a GPU: a pass costs a second, which the host feels only when it waits.
    events = []
    model.register_forward_hook(lambda *_: events.append("pass"))
    session.engine.gpu = types.SimpleNamespace(
        wait=lambda: events.append("wait"), flush_l2=list, warm_clocks=list, mark_busy=list
    )
    monkeypatch.setattr(
        time, "perf_counter", lambda: "".join(events).rpartition("wait")[0].count("pass")
    )
    reply = session.run(2)
    assert list(reply["first_token_ms"]) == [1000] * 2
    assert list(reply["latencies_ms"]) == [1000 * new_tokens] * 2
    later = ["pass"] * (new_tokens - 1) + ["wait"] * (new_tokens > 1)
    assert events == ["wait", "pass", "wait", *later] * 2


@pytest.mark.parametrize("takes_logits_to_keep", [True, False])
def test_the_prefill_computes_the_last_positions_logits_only(load, takes_logits_to_keep):
    class Own(transformers.LlamaForCausalLM):
        def forward(self, input_ids, past_key_values=None, use_cache=None, return_dict=None):
            return super().forward(input_ids, past_key_values=past_key_values, use_cache=use_cache)

    model, shapes = language.causal() if takes_logits_to_keep else Own(language.config()), set()
    session, _ = load(model)
    model.lm_head.register_forward_hook(lambda _, __, logits: shapes.add(tuple(logits.shape)))
    session.prepare(2)
    session.run(1)
    assert shapes == {(2, 1, language.VOCABULARY)}


def test_prompts_differ_between_items_and_not_between_models_or_batches(load):
    found = []
    for kind, batch in ("llama", 100), ("gpt2", 3):
        model = language.causal(kind)
        session, reply = load(model, group="g")
        session.prepare(batch)
        found.append((fed_tokens(model, lambda s=session: s.run(1))[0], reply["inputs_digest"]))
    (many, digest), (few, same) = found
    assert len(many.unique(dim=0)) == 100 and torch.equal(many[[0, 1, -1]], few) and digest == same
    _, other = load(language.causal(vocab_size=150), group="g")
    assert abs(other["inputs_digest"] - digest) > 0.02


@pytest.mark.parametrize("kind, new_tokens", [("mistral", NEW), ("llama", 1)])
def test_all_is_compiled_in_prepare_even_where_a_window_fills_late(load, kind, new_tokens):
    model = language.causal(kind, num_hidden_layers=1)
    lengths = {"prompt_tokens": 3, "new_tokens": new_tokens}
    session, _ = load(model, "torch-compile", generate=lengths, options={"fullgraph": True})
    reply = session.prepare(2)
    assert reply["compile_ms"] > 1 and 1 <= reply["notes"]["graphs"] <= 4
    assert len(session.run(2)["first_token_ms"]) == 2
    model.model.norm.variance_epsilon *= 2
    with pytest.raises(errors.Failed, match="compiled again in a sample"):
        session.run(1)


def test_the_checked_logits_ignore_a_shift_of_the_row_and_keep_its_masks(load):
    model = language.causal()
    session, _ = load(model)
    found = []
    for shift, mask in (0, -torch.inf), (5, torch.finfo().min):
        added = torch.tensor([mask] + [shift] * (language.VOCABULARY - 1))
        with model.lm_head.register_forward_hook(lambda _, __, logits, by=added: logits + by):
            session.prepare(2)
        found.append(torch.tensor(session.output()["last"][1 : language.VOCABULARY // 5]))
        assert session.output()["last"][0] is None
    assert torch.allclose(*found, atol=1e-5) and found[0].std() > 0.1


def test_a_cast_leaves_the_rotary_frequencies_in_fp32(load):
    model = language.causal()
    frequencies = model.model.rotary_emb.inv_freq.clone()
    _, reply = load(model, dtype="bf16")
    assert (reply["dtype"], reply["own_dtype"], model.dtype) == ("bf16", "fp32", torch.bfloat16)
    assert torch.equal(model.model.rotary_emb.inv_freq, frequencies)


def test_a_function_may_return_the_model_in_the_usual_ways(load):
    model, tokenizer = language.causal(), transformers.ByT5Tokenizer()
    pipeline = transformers.pipeline("text-generation", model, tokenizer=tokenizer, device="cpu")
    sample = {"input_ids": torch.ones(1, 4, dtype=int)}
    for made in model, (model, sample), (model, tokenizer), [tokenizer, model], pipeline:
        assert load(made)[0].engine.model is model
    for made in model, (model, tokenizer):
        with pytest.raises(errors.Failed, match='set "generate"'):
            load(made, generate=None)


def test_what_cannot_generate_is_refused_with_the_cause(load):
    def refusal(*arguments, **entry):
        with pytest.raises(errors.Failed) as raised:
            load(*arguments, **entry)
        return f"{raised.value.error}: {raised.value}"

    for model in (
        torch.nn.Linear(2, 2),
        transformers.LlamaForSequenceClassification(language.config()),
        transformers.T5ForConditionalGeneration(language.config("t5")),
        None,
    ):
        said = f"failed: language:made gives a {type(model).__name__}, but `generate` needs"
        assert refusal(model).startswith(said)
    assert "cannot generate: BertLMHeadModel returns no cache" in refusal(language.causal("bert"))
    assert "a context of 13 tokens" in refusal(language.causal("gpt2", n_positions=13))
    load(language.causal("gpt2", n_positions=14))[0].prepare(1)
    assert refusal(None, "jax") == "unsupported: jax: only PyTorch models generate"
    said = refusal(language.causal("mamba"), "torch-compile")
    assert said.startswith("unsupported: compiled generation needs a static cache")


def test_a_cache_that_outgrows_memory_late_is_out_of_memory():
    lengths = {"prompt_tokens": 1, "new_tokens": 64}
    model = {"python": "language.py:large_cache", "generate": lengths}
    with python_probe("torch", "transformers") as probe:
        probe.load("torch-eager", model, {"memory_limit_bytes": 2000 << 20})
        peaks = []
        for batch in 1, 5:
            probe.ask("prepare", batch=batch)
            peaks.append(probe.ask("run", count=1)["memory_bytes"] >> 20)
        assert peaks[1] - peaks[0] > 4 * 64 * 0.8
        probe.ask("prepare", batch=32)
        probe.ask("run", "oom", count=1)


def entry(function, **keys):
    return {"python": f"{MODELS / 'language.py'}:{function}", "generate": LENGTHS, **keys}


def test_near_ties_part_generations_and_still_pass_on_both_backends(load, tmp_path):
    model, _ = language.near_ties()
    session, _ = load(model)
    texts = []
    for batch in 1, 3:
        session.prepare(batch)
        texts.append(torch.cat(fed_tokens(model, lambda: session.run(1)), 1)[0])
    assert torch.equal(texts[0][:PROMPT], texts[1][:PROMPT]) and not torch.equal(*texts)

    backends = ["torch-eager", "torch-compile"]
    sweep = Converting(tmp_path, entry("near_ties"), backends=backends, batch_sizes=[1, 3])
    sweep.run()
    curves = sweep.by("backend")
    for backend in backends:
        assert is_checked(curves[backend]) and 0 < error_of(curves[backend]) < 1e-4
        recommended = curves[backend]["recommended"]
        assert recommended["ttft_ms"] > 0 and recommended["tpot_ms"] > 0
    assert all(point["compile_ms"] > 0 for point in counted(curves["torch-compile"]))


def test_a_model_that_is_wrong_only_after_its_prefill_is_wrong(tmp_path):
    faults = {"fault": ["mixes", "forgets"]}  # the first is the reference, and right alone
    sweep = Converting(tmp_path, entry("faulty", vary=faults), backends="torch-eager")
    sweep.run(status=3)
    mixes, forgets = map(statuses, sweep.curves())
    assert mixes == {1: "ok", 4: "wrong"} and forgets[1] == "wrong"
