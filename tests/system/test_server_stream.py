"""Reading a server's events: which chunk is the first token, and bytes that make no sense."""

import contextlib
import json
import random
import sys

import pytest
from harness import LIBEXEC

sys.path.append(str(LIBEXEC / "python"))

from batchsweep_probe.errors import Failed  # noqa: E402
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
    stream = Stream()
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

    def read(data):
        stream, cut = Stream(), chance.randrange(len(data))
        stream.feed(data[:cut], 1)
        stream.feed(data[cut:], 1)
        stream.finish(True)
        return len(stream.times), stream.count("completion_tokens"), stream.cached_tokens()

    for _ in range(2000):
        assert read(whole) == (3, 3, 0)
        at = chance.randrange(len(whole))
        with contextlib.suppress(Failed):
            read(whole[:at] + chance.choice(pieces) + whole[at + chance.randrange(30) :])
