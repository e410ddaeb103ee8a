"""Reading a server's events: which chunk is the first token, and bytes that make no sense."""

import json
import random
import sys

import pytest
from harness import LIBEXEC, ROOT

FUZZ = ROOT / "tests" / "fuzz"
sys.path += [str(LIBEXEC / "python"), str(FUZZ)]

import fuzz_stream  # noqa: E402
from batchsweep_probe.server.stream import Stream, error_text  # noqa: E402


def event(**fields):
    return f"data: {json.dumps(fields, ensure_ascii=False)}\n\n".encode()


def reply(texts, tokens):
    return [
        *(event(choices=[{"text": text}]) for text in texts),
        event(choices=[{"text": "", "finish_reason": "length"}]),
        event(choices=[], usage={"completion_tokens": tokens}),
        b"data: [DONE]\n\n",
    ]


@pytest.mark.parametrize(
    "texts, tokens, may_open_empty, first",
    [
        (["a", "b", "c"], 3, True, 1),
        (["", "a", "b"], 2, False, 2),  # one chunk too many
        (["", "", "", "a"], 1, False, 4),
        (["", "", "a"], 3, False, 1),  # special tokens
        (["", "a", "bc"], 3, True, 2),  # or an empty opening
        (["", "", ""], 3, True, 2),
        ([], 1, True, 1),
    ],
)
def test_the_first_token(texts, tokens, may_open_empty, first):
    stream = Stream(tokens)
    for now, data in enumerate(reply(texts, tokens), 1):
        stream.feed(data, now)
    stream.finish(may_open_empty)
    assert (stream.first, stream.ended) == (first, len(texts) + 1)


@pytest.mark.parametrize(
    "body",
    [
        '{"error": {"message": "no\\nway"}}',
        '{"message": "no way"}',
        '{"detail": "no way"}',
        "no way",
    ],
)
def test_the_servers_own_words_are_found(body):
    assert error_text(body.encode()) == "no way"


def test_any_split_reads_the_same_and_any_damage_fails_cleanly():
    whole, chance = b"".join(reply(["é", "\u2028", "\n"], 3)), random.Random(19)
    pieces = [b"", b"\n", b"\xff", b"null", b"[]", b"{}", b"1", b'"', b"error", b"[" * 5000]
    for cut in range(len(whole)):
        assert fuzz_stream.read(whole[:cut], whole[cut:]) == (3, 3, 0)
    for _ in range(2000):
        at = chance.randrange(len(whole))
        fuzz_stream.check(whole[:at] + chance.choice(pieces) + whole[at + chance.randrange(30) :])


@pytest.mark.parametrize("path", sorted(FUZZ.glob("inputs/stream/*")), ids=lambda path: path.name)
def test_the_fuzzers_inputs(path):
    fuzz_stream.check(path.read_bytes())
