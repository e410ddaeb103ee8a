"""Finds where the batch is in a sample, by trying its likely layouts on the model.

The plain layout has the batch on axis 0 of every tensor, or where `batch_dim` says. It is taken if
the model runs with it, unless a layer shows that this axis is something else, such as time. So an
ordinary model is called twice. Otherwise the layout wins whose outputs follow the batch best. If
none runs, the sample may be a single item without a batch axis, such as an image or a graph, or the
model may have its batch size built in.
"""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

from . import layouts, tree
from .engine import Engine
from .errors import Failed
from .inputs import Input, is_slot
from .layouts import Reading
from .sample import Layout, Sample
from .trials import ALL_FOLLOW, BEST_SCORE, Trial

MAX_TRIALS = 32
ADVICE = "Set it with `batch_dim`."
OTHERWISE = "If it has a batch axis, set `batch_dim`."


@dataclasses.dataclass
class Batching:
    layout: Layout
    outlines: dict[int, Any]  # of the outputs, by batch size
    remarks: list[str] = dataclasses.field(default_factory=list)
    fixed_batch: int = 0


class Candidate(NamedTuple):
    reading: Reading
    layout: Layout
    trial: Trial


def first_layout(sample: Sample) -> Layout:
    """What the shapes alone suggest. Fails if they cannot be a batch."""
    found = (layout for r in layouts.readings(sample) for layout in layouts.layouts(sample, r))
    if layout := next(found, None):
        return layout
    raise Failed(
        "the sample holds no tensor with a batch axis and no list of items, or they are empty; "
        "pass a single text or other item in a list"
    )


def falling_integers(value: Any) -> list[int] | None:
    if isinstance(value, Input):
        is_vector = len(value.shape) == 1 and tree.kind(value.element_type) == "integer"
        value = getattr(value.read(...), "tolist", list)() if is_vector else []
    if tree.holds_only(value, int) and value[0] > value[-1]:
        return list(value) if list(value) == sorted(value, reverse=True) else None
    return None


def must_stay_sorted(engine: Engine, sample: Sample, name: str, value: Any) -> bool:
    """Whether the model refuses these lengths in rising order, as pack_padded_sequence does."""
    lengths = falling_integers(value)
    if lengths is None:
        return False
    rising: Any = lengths[::-1]
    if isinstance(value, Input):
        rising = dataclasses.replace(value, read=lambda _: lengths[::-1])
    template = tree.replace(
        sample.template,
        lambda at, old: rising if at == name else old,
        lambda at, old: at == name or is_slot(at, old),
        objects=True,
    )
    refused, own = (sample.inputs(Layout({}), each) for each in (template, None))
    return bool(Trial(engine, refused, [1]).failure) and not Trial(engine, own, [1]).failure


class Search:
    def __init__(self, engine: Engine, sample: Sample) -> None:
        self.engine = engine
        self.sample = sample
        self.tried: list[Candidate] = []

    def using(self, layout: Layout, doubt: str = "") -> str:
        return f"Using {layouts.describe(self.sample, layout, ' as the batch')}{doubt}. {ADVICE}"

    def shapes(self, tensors: list[Input]) -> str:
        return ", ".join(f"{self.sample.quoted([t.name])} is {list(t.shape)}" for t in tensors)

    def is_plain(self, candidate: Candidate) -> bool:
        return layouts.is_plain(self.sample, candidate.layout)

    def is_graph(self, candidate: Candidate) -> bool:
        """Whether the batch would be a graph's edges, which no output follows.

        They are integers that number the rows of an input without a batch axis.
        """
        sample, (_, layout, trial) = self.sample, candidate
        if sample.batch_dim is not None or self.is_plain(candidate) or trial.failure:
            return False
        return not trial.score() and any(
            max(self.engine.flatten(edges.read(...)).tolist(), default=0) < nodes.shape[0]
            for edges in sample.tensors
            if edges.name in layout.axes and tree.kind(edges.element_type) == "integer"
            for nodes in sample.tensors
            if nodes.name not in layout.axes and nodes.shape[1:]
            if nodes.name.count(".") <= edges.name.count(".")  # weights are nested deeper
        )

    def is_credible(self, candidate: Candidate) -> bool:
        reading, layout, trial = candidate
        if trial.failure or self.is_graph(candidate):
            return False
        if trial.layers_agree() is False and self.sample.batch_dim is None:
            return False
        if reading.shown_by == "second axis":  # many models take any size there, as a length
            return bool(trial.layers_agree()) or (
                len(layout.axes) > 1 and trial.score() >= ALL_FOLLOW
            )
        return True

    def try_reading(self, reading: Reading) -> Candidate | None:
        fallback = None
        for layout in layouts.layouts(self.sample, reading):
            if len(self.tried) == MAX_TRIALS or any(c.trial.too_large for c in self.tried):
                break
            if any(layout == each.layout for each in self.tried):
                continue
            candidate = Candidate(reading, layout, Trial(self.engine, self.sample.inputs(layout)))
            self.tried.append(candidate)
            if self.is_credible(candidate):
                if candidate.trial.score() or (self.is_plain(candidate) and not self.sample.lists):
                    return candidate
                fallback = fallback or candidate
        return fallback

    def best(self) -> Candidate | None:
        found: list[Candidate] = []
        for reading in layouts.readings(self.sample):
            # Only a list can do better than the plain layout, and nothing overrules `batch_dim`.
            is_open = reading.shown_by == "list" and self.sample.batch_dim is None
            if any(map(self.is_plain, found)) and not is_open:
                continue
            if candidate := self.try_reading(reading):
                if candidate.trial.score() == BEST_SCORE:
                    return candidate
                found.append(candidate)
        top = max((each.trial.score() for each in found), default=0)
        found = [each for each in found if each.trial.score() == top]
        if plain := next(filter(self.is_plain, found), None):
            return plain
        rivals = [each for each in found if each.reading.shown_by == "first axis"]
        if len(rivals) > 1:
            one, other = (layouts.describe(self.sample, each.layout) for each in rivals[:2])
            raise Failed(
                f"the batch is ambiguous: it may be {one}; or {other}. Give the inputs the same "
                'number of items, or each its axis in "batch_dim", with null where it has none'
            )
        # Without an output that follows it, a layout is no better a guess than a fixed batch size.
        return found[0] if found and (top or not any(map(self.is_plain, self.tried))) else None

    def accept(self, candidate: Candidate) -> Batching:
        sample, layout = self.sample, candidate.layout
        doubt = ""
        is_guess = bool(layout.lists or sample.following(layout)) or not self.is_plain(candidate)
        if not is_guess and sample.batch_dim is None:
            is_guess = bool(layouts.unbatched_lists(sample, layout))
            if any(map(layouts.is_image, sample.tensors)) and not candidate.trial.layers_agree():
                is_guess, doubt = True, ", although the shape could be one image's"
        remarks = [self.using(layout, doubt)] if is_guess else []
        return Batching(layout, candidate.trial.outlines, remarks)

    def as_one_item(self, whole: Trial) -> Batching | None:
        """`whole` is the call with the sample as it is."""
        first = next((each for each in self.sample.tensors if each.shape), None)
        if first is None or self.sample.batch_dim is not None:
            return None
        seen = [call.batch for calls in whole.layers for call in calls[:1]]
        is_item = seen == [None] or (layouts.is_image(first) and seen != [first.shape[0]])
        is_vector = len(first.shape) == 1 and tree.is_floating(first.element_type)
        if not (whole.failure or is_item or is_vector):
            return None
        said = f"Using the sample as one item ({self.shapes([first])})"
        for axis in 0, 1:
            layout = layouts.one_item(self.sample, axis)
            trial = Trial(self.engine, self.sample.inputs(layout))
            if not trial.failure and trial.score() and trial.layers_agree() is not False:
                remark = f"{said}, and a new axis {axis} as the batch. {ADVICE}"
                return Batching(layout, trial.outlines, [remark])
        if whole.failure or not is_item:
            return None
        remark = f"{said}. The model takes no batch of them, so only batch 1 is swept. {OTHERWISE}"
        return Batching(Layout({}), whole.outlines, [remark], fixed_batch=1)

    def as_fixed(self, plain: Candidate, whole: Trial) -> Batching:
        """The model runs the sample, but not both trial sizes. It may still take other sizes."""
        size, inputs = plain.reading.items, self.sample.inputs(plain.layout)
        outlines = {**plain.trial.outlines, size: whole.outlines[1]}

        def takes(other: int) -> bool:
            trial = Trial(self.engine, inputs, [other])
            # A single item may merely be broadcast to the built-in size.
            is_broadcast = other == 1 and trial.shapes() == whole.shapes() != []
            return trial.too_large or not (trial.failure or is_broadcast)

        if len(outlines) > 1 or any(map(takes, sorted({1, 2 * size} - {size}))):
            return Batching(plain.layout, outlines)
        remark = (
            f"The model has batch size {size} built in, so only that is swept; if the batch is not "
            f"{layouts.describe(self.sample, plain.layout)}, set `batch_dim`. "
            f"Another size gives {plain.trial.failure}"
        )
        return Batching(plain.layout, outlines, [remark], fixed_batch=size)

    def run(self) -> Batching:
        if candidate := self.best():
            return self.accept(candidate)
        if short := next((each for each in self.tried if each.trial.too_large), None):
            return self.accept(short)
        whole = Trial(self.engine, self.sample.inputs(Layout({})), [1])
        shapes = self.shapes(self.sample.tensors)
        if not whole.failure and any(map(self.is_graph, self.tried)):
            remark = (
                f"Using the sample as one item ({shapes}), because no output follows an axis that "
                f"can grow, so only batch 1 is swept. {OTHERWISE}"
            )
            return Batching(Layout({}), whole.outlines, [remark], fixed_batch=1)
        if batching := self.as_one_item(whole):
            return batching
        plain = next(filter(self.is_plain, self.tried), None)
        if plain is None and not any(each.layout.lists for each in self.tried[:1]):
            raise Failed(
                (f"{whole.failure}; " if whole.failure else "")
                + f"the inputs hold different numbers of items ({shapes}), and no batch of them "
                'runs; give each its axis in "batch_dim", or null where it has none'
            )
        plain = plain or self.tried[0]
        if not plain.trial.failure:
            doubt = ", although the model's layers do not take it for their batch"
            return Batching(plain.layout, plain.trial.outlines, [self.using(plain.layout, doubt)])
        # A model that fails on its own sample is reported when a point runs.
        return Batching(plain.layout, {}) if whole.failure else self.as_fixed(plain, whole)


def find(engine: Engine, sample: Sample) -> Batching:
    vectors = {**sample.lists, **{each.name: each for each in sample.tensors}}
    # Repeating the items would unsort them, and the output check puts them in any order.
    sample.constant = {n for n, v in vectors.items() if must_stay_sorted(engine, sample, n, v)}
    batching = Search(engine, sample).run()
    layout = batching.layout
    if engine.traces and not sample.tensors:
        raise Failed(
            f"a traced model takes the list {layouts.some(sample, layout.lists)} as a constant, so "
            "its work would not be timed; pass tensors, such as token ids or a tensor of strings"
        )
    if levelled := sorted(sample.constant & {*layout.axes, *layout.lists}):
        batching.remarks.append(
            f"The model needs {layouts.some(sample, levelled)} in falling order, and items are "
            "repeated and reordered, so every item gets the first item's value."
        )
    return batching
