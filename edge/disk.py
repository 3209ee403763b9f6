"""How much of the disk a dive may still fill."""

from __future__ import annotations

import shutil
from pathlib import Path

MB = 1_000_000


def room_bytes(store: Path, reserve_mb: float | None) -> int:
    """What is free beyond the reserve, which keeps the database and the system working.

    By default that is 2% of the disk, from 10 to 500 MB.
    """
    usage = shutil.disk_usage(store)
    reserve = min(max(usage.total / 50, 10 * MB), 500 * MB)
    return int(usage.free - (reserve if reserve_mb is None else reserve_mb * MB))


def labels_bytes(points: int) -> int:
    """A generous size for one photo's rows in the database."""
    return 4096 + 64 * points


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size, 0) / MB:.0f} MB"
