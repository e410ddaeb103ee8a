"""Prompts of an exact length, each of which begins differently.

A prompt is a random row of units, each one token. The best units are the ids that the server's own
/tokenize gives for plain syllables: they exist in any vocabulary, and lead a model to write plain
text. Failing that, they are common words, then letters, then the lowest ids. The server's `usage`
shows which of these are one token each, and how many tokens it adds, such as a BOS.
"""

from __future__ import annotations

import itertools
import random
import string
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Union

from ..errors import Failed
from .client import Client
from .stream import Refused

Prompt = Union[str, list[int]]

CHECKED_AT_ONCE = 16
LOWEST_IDS = range(3, 32)  # the first three are usually special
WORDS = """the of and to in is that for it with as was on be by at this have from or one had not but
what all were when we there can an your which their said if do will each about how up out them then
she many some so these would other into has more her two like him see time could no make than first
been its who now people my made over did down only way find use may water long little very after
called just where most know get through back much before go good new write our used me man too any
day same right look think also around another came come work three word must because does part even
place well such here take why"""


def join(units: Sequence[Any]) -> Prompt:
    return "".join(units) if isinstance(units[0], str) else list(units)


class Prompts:
    def __init__(self, units: Sequence[Any], added: int) -> None:
        self.units = units
        self.added = added  # by the server
        # Not seeded, since a server's prefix cache may outlive it, on a disk.
        self.openings = itertools.cycle(random.sample(units, len(units)))

    def next(self, tokens: int) -> Prompt:
        return join([next(self.openings), *random.choices(self.units, k=tokens - self.added - 1)])


def syllable_ids(client: Client, model: str | None) -> list[int]:
    consonants = "bcdfghlmnprstvw"
    text = " ".join(map("".join, itertools.product(consonants, "aeiou", consonants))) + " " + WORDS
    # llama.cpp reads "content"; vLLM and SGLang read the others.
    body = {"content": text, "prompt": text, "model": model, "add_special_tokens": False}
    ids = client.look_up("/tokenize", "tokens", body)
    return sorted({id for id in ids if type(id) is int}) if isinstance(ids, list) else []


def candidates(client: Client, model: str | None) -> Iterator[Sequence[Any]]:
    if ids := syllable_ids(client, model):
        yield ids
    yield [f" {word}" for word in WORDS.split()]
    yield string.ascii_letters
    yield LOWEST_IDS


def calibrate(units: Sequence[Any], count: Callable[[Prompt], int]) -> Prompts | None:
    added = count(join(units[:1])) - 1
    if isinstance(units[0], str):
        rows = [units[at : at + CHECKED_AT_ONCE] for at in range(0, len(units), CHECKED_AT_ONCE)]
        units = [unit for row in rows if count(join(row)) == added + len(row) for unit in row]
    return Prompts(units, added) if len(units) >= CHECKED_AT_ONCE and added >= 0 else None


def find(client: Client, model: str | None, count: Callable[[Prompt], int]) -> Prompts:
    """`count` sends a prompt, and gives its length by the server's count."""
    refusals, answered = [], False
    for units in candidates(client, model):
        try:
            if prompts := calibrate(units, count):
                return prompts
            answered = True
        except Refused as refused:
            refusals.append(refused)
    if not answered:
        raise refusals[0]
    raise Failed(
        "cannot make a prompt of an exact length: the server refuses token ids, "
        "and neither words nor letters are one token each"
    )
