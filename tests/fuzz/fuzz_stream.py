"""Feeds bytes to the reader of a server's events. scripts/fuzz.sh runs it under Atheris, and
tests/system/test_server_stream.py replays inputs/stream."""

import sys


def read(*pieces):
    """What the reader makes of a reply, or None if it refuses it."""
    from batchsweep_probe.errors import Failed
    from batchsweep_probe.server.stream import Stream

    stream = Stream(3)
    try:
        for piece in (*pieces, b"\n"):
            stream.feed(piece, 1)
        stream.finish(True)
        return len(stream.times), stream.count("completion_tokens"), stream.cached_tokens()
    except Failed:
        return None


def check(data):
    from batchsweep_probe.server.stream import error_text

    assert "\n" not in error_text(data)
    cut = sum(data) % (len(data) + 1)
    assert read(data[:cut], data[cut:]) == read(data)


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["batchsweep_probe"]):
        check(b"")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
