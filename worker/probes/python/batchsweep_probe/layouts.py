"""The ways in which a sample's shapes can be read as a batch. `batching` tries them.

A reading is a guess at the number of items and at what shows it: the inputs' first axis, their
second axis, or the length of a list. Its layouts give each input an axis of that size, or none.
"""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from .inputs import Input, slots
from .sample import Layout, Sample, is_within

MAX_LAYOUTS = 8  # of one reading
MAX_COMBINATIONS = 4096
MAX_NAMES = 4  # in a message
MIN_IMAGE_SIDE = 8


class Reading(NamedTuple):
    shown_by: Literal["first axis", "second axis", "list"]
    items: int


def is_image(each: Input) -> bool:
    """Whether the shape is [3, height, width] or [height, width, 3]."""
    if len(each.shape) != 3 or 3 not in (each.shape[0], each.shape[2]):
        return False
    _, short, long = sorted(each.shape)
    return short >= MIN_IMAGE_SIDE and long <= 2 * short


def is_of_numbers(entries: Any) -> bool:
    return isinstance(entries[0], numbers.Real)


def readings(sample: Sample) -> list[Reading]:
    """The likeliest first."""
    # Weights that are passed to the model are nested, unlike its input.
    tensors = [each for each in sample.tensors if each.shape]
    tensors = [each for each in tensors if not sample.is_random_key(each)] or tensors
    tensors.sort(key=lambda each: "." in each.name)
    sizes = [
        each.shape[axis]
        for each in tensors
        if (axis := sample.given_axes.get(each.name, 0)) is not None and not each.is_shared
    ]
    by_axis = [Reading("first axis", size) for size in sizes]
    by_list, early = [], []
    for entries in sample.lists.values():
        held = slots(entries)
        reading = Reading("list", len(entries))
        if held and (len(entries) == 1 or all(map(is_image, held))) and sample.batch_dim is None:
            early.append(reading)
        elif held or not sizes:
            by_list.append(reading)
    first = next((each for each in tensors if len(each.shape) > 1), None)
    if first and sample.batch_dim is None and not is_image(first):
        by_list.append(Reading("second axis", first.shape[1]))
    return [each for each in dict.fromkeys(early + by_axis + by_list) if each.items]


def list_options(sample: Sample, name: str, reading: Reading) -> list[bool]:
    """Whether the list has an entry for each item, the likeliest answer first."""
    entries, key = sample.lists[name], sample.key_for(name)
    if key is not None and sample.batch_dim[key] is None:
        return [False]
    if key == name and not slots(entries):
        return [True]
    if len(entries) != reading.items or (slots(entries) and reading.shown_by != "list"):
        return [False]
    # A list of numbers is more often a setting, such as a size.
    is_setting = is_of_numbers(entries) and "len" not in sample.aliases.get(name, name)
    return [False, True] if is_setting else [True, False]


def axis_options(sample: Sample, each: Input, reading: Reading) -> list[int | None]:
    """The likeliest first. A recurrent state is [layers, batch, hidden]."""
    if each.is_shared:
        return [None]
    if each.name in sample.given_axes:
        return [sample.given_axes[each.name]]
    likely = [1, 0] if reading.shown_by == "second axis" else [0, 1] if each.shape[2:] else [0]
    if each.name.endswith("cache_position"):  # in transformers, one for each token
        likely = []
    if sample.is_random_key(each) and not all(map(sample.is_random_key, sample.tensors)):
        likely = []
    matching = [axis for axis, size in enumerate(each.shape) if size == reading.items]
    return [*(a for a in likely if a in matching), None, *(a for a in matching if a not in likely)]


def likeliest(options: dict[Any, list[Any]]) -> Iterator[dict[Any, Any]]:
    """A choice for each key. Those with the fewest steps from the first options come first."""
    ranks = itertools.product(*(range(len(each)) for each in options.values()))
    for chosen in sorted(itertools.islice(ranks, MAX_COMBINATIONS), key=sum):
        yield {key: options[key][rank] for key, rank in zip(options, chosen)}


def layouts(sample: Sample, reading: Reading) -> Iterator[Layout]:
    def group(each: Input) -> tuple[Any, ...]:
        """The tensors of one argument that look alike, such as a cache's, share their axis."""
        return each.name.partition(".")[0], each.shape, *axis_options(sample, each, reading)

    options: dict[Any, list[Any]] = {n: list_options(sample, n, reading) for n in sample.lists}
    groups = {each.name: group(each) for each in sample.tensors}
    options.update({key: list(key[2:]) for key in groups.values()})
    # The input that suggested the reading keeps a batch axis.
    anchor = next((t.name for t in sample.tensors if groups[t.name][2] is not None), None)
    found: list[Layout] = []
    for chosen in likeliest(options):
        lists = [name for name in sample.lists if chosen[name]]
        axes = {
            name: chosen[key]
            for name, key in groups.items()
            if chosen[key] is not None and not any(is_within(name, each) for each in lists)
        }
        layout = Layout(axes, lists)
        if (lists if reading.shown_by == "list" else anchor in axes) and layout not in found:
            found.append(layout)
            yield layout
            if len(found) == MAX_LAYOUTS:
                return


def is_plain(sample: Sample, layout: Layout) -> bool:
    """Whether each tensor has the axis that `batch_dim` gives it, or else axis 0."""
    return not layout.is_one_item and all(
        layout.axes.get(each.name) == sample.given_axes.get(each.name, 0)
        for each in sample.tensors
        if each.shape and not each.is_shared and not sample.is_random_key(each)
    )


def one_item(sample: Sample, axis: int) -> Layout:
    batched = (each for each in sample.tensors if each.shape and not each.is_shared)
    batched = (each for each in batched if not sample.is_random_key(each))
    return Layout({each.name: min(axis, len(each.shape)) for each in batched}, (), True)


def some(sample: Sample, names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - MAX_NAMES} more" if len(listed) > MAX_NAMES else ""
    return sample.quoted(listed[:MAX_NAMES]) + more


def unbatched_lists(sample: Sample, layout: Layout) -> list[str]:
    """Those that might be taken for items: of texts, say, or with a number for each item."""
    sizes = {
        each.shape[layout.axes[each.name]] for each in sample.tensors if each.name in layout.axes
    }
    return [
        name
        for name, entries in sample.lists.items()
        if name not in layout.lists
        and not slots(entries)
        and (not is_of_numbers(entries) or (isinstance(entries, list) and len(entries) in sizes))
    ]


def describe(sample: Sample, layout: Layout, role: str = "") -> str:
    """Such as: axis 0 of "x" and the list "texts"`role`, with no batch axis in "mask"."""
    places = [
        f"axis {axis} of {some(sample, (n for n, own in layout.axes.items() if own == axis))}"
        for axis in sorted(set(layout.axes.values()))
    ]
    places += [f"the list {some(sample, layout.lists)}"] if layout.lists else []
    others = [each.name for each in sample.tensors if each.shape and each.name not in layout.axes]
    others += unbatched_lists(sample, layout)
    shared = [name for name in others if not any(is_within(name, each) for each in layout.lists)]
    details = [f"no batch axis in {some(sample, shared)}"] if shared else []
    if following := sample.following(layout):
        details.append(f"{some(sample, following)} set to the batch size")
    return " and ".join(places) + role + (f", with {' and '.join(details)}" if details else "")
