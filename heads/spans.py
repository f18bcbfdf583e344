"""Spans in tags such as `B-NP` and `I-NP`, read as the CoNLL scoring script reads them."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

_TAG = re.compile(r"([BIESLU])(?:[-_](.+))?")
_OPENING, _CLOSING = ("B", "S", "U", ""), ("E", "L", "S", "U", "")


def _parts(tag: str) -> tuple[str, str]:
    """A tag's place in its span, and the span's type. Any other tag but `O` is a span alone."""
    match = _TAG.fullmatch(tag)
    return (match[1], match[2] or "") if match else ("", tag)


def spans(tags: Sequence[str]) -> set[tuple[int, int, str]]:
    """The first step, the last step and the type of each span."""
    found: list[tuple[int, int, str]] = []
    is_open = False
    for step, tag in enumerate(tags):
        place, kind = _parts(tag)
        if is_open and place not in _OPENING and found[-1][2] == kind:
            found[-1] = (found[-1][0], step, kind)
        elif tag != "O":
            found.append((step, step, kind))
        is_open = place not in _CLOSING
    return set(found)


def bio_transitions(tags: Sequence[str]) -> np.ndarray:
    """Which tag may follow which, with a last row and column for the start and the end.

    `I-X` and `E-X` need an open X before them. If there are `E` tags, only one closes a span.
    """
    places, kinds = map(np.array, zip(*map(_parts, [*tags, "O"]), strict=True))
    is_open, goes_on = np.isin(places, ["B", "I"]), np.isin(places, ["I", "E", "L"])
    continues = is_open[:, None] & goes_on & (kinds[:, None] == kinds)
    must_go_on = is_open & np.isin(places, ["E", "L"]).any()
    return continues | ~(goes_on | must_go_on[:, None])


def are_bio(tags: Sequence[str]) -> bool:
    """Whether these tags mark spans."""
    return all(tag == "O" or _TAG.fullmatch(tag) for tag in tags) and any(
        tag[0] == "B" for tag in tags
    )
