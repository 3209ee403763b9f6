"""A photo's points and labels as one array of records, and that array in few bits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reefsled.survey.dives import PhotoLabels
from reefsled.survey.predictions import SUGGESTIONS

ORDER_STEPS = 10_000_000  # `order` counts in these parts of one: a points table's seven decimals

# Unused suggestions are zero: all with no model, the last with a model of under five labels.
POINT = np.dtype(
    [
        ("row", "<u2"),
        ("col", "<u2"),
        ("order", "<u4"),
        ("deferred", "u1"),
        ("suggestions", "<u2", SUGGESTIONS),  # places among the model's labels, the best first
        ("percents", "u1", SUGGESTIONS),
    ]
)
PointRecords = NDArray[np.void]

_MOST_BITS = [16, 16, 32, 1, *[16] * SUGGESTIONS, *[7] * SUGGESTIONS]


def point_records(labels: PhotoLabels) -> PointRecords:
    records = np.zeros(len(labels.points), POINT)
    records["row"], records["col"] = labels.points.T
    records["order"] = np.rint(labels.queue_order * ORDER_STEPS)
    if found := labels.found:
        ranks = found.suggestions.shape[1]
        records["deferred"] = found.deferred
        records["suggestions"][:, :ranks] = found.suggestions
        records["percents"][:, :ranks] = np.rint(found.confidences * 100)
    return records


def pack_table(table: NDArray[np.integer]) -> bytes:
    """A byte for each column's width in bits, then each row's numbers, the lowest bit first."""
    table = table.astype("<u4", order="C")
    widths = np.array([int(top).bit_length() for top in table.max(axis=0, initial=0)], np.uint8)
    bits = np.unpackbits(table.view(np.uint8), axis=1, bitorder="little")[:, _used(widths)]
    return widths.tobytes() + np.packbits(bits, bitorder="little").tobytes()


def unpack_table(data: bytes, count: int, most_bits: Sequence[int]) -> NDArray[np.uint32]:
    columns = len(most_bits)
    widths = np.frombuffer(data, np.uint8, columns)
    each = int(widths.sum())
    if (widths > most_bits).any() or len(data) != columns + (count * each + 7) // 8:
        raise ValueError(f"its packed numbers are not {count} rows")
    given = np.unpackbits(np.frombuffer(data[columns:], np.uint8), bitorder="little")
    bits = np.zeros((count, 32 * columns), np.uint8)
    bits[:, _used(widths)] = given[: count * each].reshape(count, each)
    return np.packbits(bits, axis=1, bitorder="little").view("<u4")


def pack_points(records: PointRecords) -> bytes:
    return pack_table(np.column_stack([records[name] for name in POINT.names or ()]))


def unpack_points(data: bytes, count: int) -> PointRecords:
    table = unpack_table(data, count, _MOST_BITS)
    records = np.empty(count, POINT)
    records["row"], records["col"], records["order"], records["deferred"] = table[:, :4].T
    records["suggestions"], records["percents"] = table[:, 4:-SUGGESTIONS], table[:, -SUGGESTIONS:]
    return records


def queue_head(
    numbers: Sequence[int], orders: Sequence[NDArray[np.uint32]], most: int
) -> list[tuple[int, int]]:
    """The first points in queue order, as (photo's number, point's number from 1)."""
    if not numbers:
        return []
    order, starts = np.concatenate(orders), np.cumsum([0, *map(len, orders)])
    last = np.partition(order, most)[most] if most < len(order) else np.inf
    places = np.flatnonzero(order <= last)
    photo = np.searchsorted(starts, places, side="right") - 1
    number, point = np.array(numbers)[photo], places - starts[photo] + 1
    first = np.lexsort((point, number, order[places]))[:most]
    return list(zip(number[first].tolist(), point[first].tolist(), strict=True))


def _used(widths: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (np.arange(32) < widths[:, None]).ravel()
