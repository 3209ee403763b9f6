"""Labels, with their names and functional groups."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

import msgspec


class Label(msgspec.Struct, frozen=True):
    code: str
    name: str = ""
    group: str = ""
    counted: bool = True  # False for tape, shadow and unclear: left out of cover's denominator


def label_key(code: str) -> str:
    """Codes that differ only in letter case or spaces are one label."""
    return "".join(unicodedata.normalize("NFKC", code).casefold().split())


def bare_key(code: str) -> str:
    """`label_key` without closing punctuation, which a slip or a tablet's keyboard adds."""
    return label_key(code).rstrip(".,;:") or label_key(code)


def describe_labels(codes: Iterable[str], label_set: Iterable[Label] = ()) -> list[Label]:
    """Each code with what the label set says of it, if anything."""
    known = {label_key(label.code): label for label in label_set}
    return [
        msgspec.structs.replace(known.get(label_key(code), Label(code)), code=code)
        for code in codes
    ]
