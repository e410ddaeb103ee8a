"""One streamed completion: its server-sent events, and when they came."""

from __future__ import annotations

import json
from typing import Any

from ..errors import Failed

MAX_LINE_BYTES = 16 << 20
QUOTED_CHARACTERS = 500


class Refused(Failed):
    """The server answered with an error of its own."""


def error_text(body: bytes) -> str:
    """The server's own words, from wherever it puts them."""
    try:
        words: Any = json.loads(body)
    except (ValueError, RecursionError):
        words = body.decode(errors="replace")
    for key in ("error", "message", "detail"):
        if isinstance(words, dict) and words.get(key):
            words = words[key]
    return " ".join(str(words).split())[:QUOTED_CHARACTERS]


class Stream:
    """Times are in seconds from the moment when the batch was sent."""

    def __init__(self, asked: int) -> None:
        self.asked = asked  # tokens
        self.times: list[float] = []  # of each chunk that may hold tokens
        self.first_text: int | None = None  # an index of `times`
        self.advances = 0
        self.ended = 0.0  # when the last token or the reason for finishing came
        self.finish_reason: str | None = None
        self.done = False
        self.usage: dict[str, Any] = {}
        self.partial_line = b""

    def feed(self, data: bytes, now: float) -> bool:
        """Whether the reply has advanced. It does not with what only keeps a connection alive: a
        comment, or an empty chunk after there have been as many as the tokens asked for."""
        *lines, self.partial_line = (self.partial_line + data).split(b"\n")
        if len(self.partial_line) > MAX_LINE_BYTES:
            raise Failed(f"the server sent a line of more than {MAX_LINE_BYTES >> 20} MiB")
        before = self.advances
        for line in lines:
            name, _, value = line.partition(b":")
            if name == b"error":  # llama.cpp until 2025
                raise Refused(f"the server broke off a reply: {error_text(value)}")
            if name == b"data" and (value := value.strip()):
                try:
                    self.add_event(value, now)
                except (ValueError, TypeError, AttributeError, RecursionError):
                    shown = value[:QUOTED_CHARACTERS].decode(errors="replace")
                    raise Failed(f"the server sent what is no completion: {shown}") from None
        return self.advances > before

    def add_event(self, data: bytes, now: float) -> None:
        if data == b"[DONE]":
            self.done = True
            return
        event = json.loads(data.decode(errors="replace"))
        if event.get("error") or event.get("object") == "error":
            raise Refused(f"the server broke off a reply: {error_text(data)}")
        self.usage.update(event.get("usage") or {})
        for choice in event.get("choices") or ():
            text, reason = choice.get("text"), choice.get("finish_reason")
            if text and self.first_text is None:
                self.first_text = len(self.times)
            if text or (text is not None and not reason):
                self.advances += bool(text) or len(self.times) <= self.asked
                self.times.append(now)
            self.finish_reason = reason or self.finish_reason
            self.ended = now

    def count(self, name: str) -> int:
        value = self.usage.get(name)
        if type(value) is not int:
            raise Failed(
                f"the server's reply has no usage.{name}, so its tokens cannot be counted; "
                "it must support stream_options.include_usage"
            )
        return value

    def cached_tokens(self) -> int:
        details = self.usage.get("prompt_tokens_details")
        cached = details.get("cached_tokens") if isinstance(details, dict) else 0
        return cached if type(cached) is int else 0

    def finish(self, may_open_empty: bool) -> None:
        """Drops the chunks that came before the first token.

        A chunk without text is a special token, a part of a character, or no token at all. It is
        taken for none if there are more chunks than tokens, or if it is the first and the server
        has never yet begun a reply with text.
        """
        is_whole = self.done and len(self.times) >= max(self.count("completion_tokens"), 1)
        if not (self.finish_reason or is_whole):
            raise Failed(f"the server cut off a reply after {len(self.times)} chunks; see its log")
        surplus = max(len(self.times) - self.count("completion_tokens"), int(may_open_empty))
        del self.times[: surplus if self.first_text is None else min(surplus, self.first_text)]
        self.times = self.times or [self.ended]

    @property
    def first(self) -> float:
        return self.times[0]

    @property
    def tokens_per_chunk(self) -> float:
        return max(self.count("completion_tokens") / len(self.times), 1)

    def reads(self) -> list[float]:
        """The distinct times at which tokens came."""
        return sorted(set(self.times))
