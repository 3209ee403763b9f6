"""Photos that were taken earlier: a folder of them, or a video."""

from __future__ import annotations

import hashlib
import io
import math
import os
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image

from reefsled.firmware_bridge.frames import Frame, Notify
from reefsled.survey.errors import InputError
from reefsled.survey.photos import find_photos
from reefsled.survey.pixels import MAX_FILE_BYTES
from reefsled.survey.telemetry import CameraSettings

_SAMPLE_BYTES = 1 << 16
_MOST_BAD_FRAMES = 300  # in a row, after which a video has ended


@dataclass(frozen=True)
class Entry:
    """A frame that has not been read yet, so that passing over it costs little."""

    key: str
    recording_s: float
    read: Callable[[], Frame | None]  # valid until the next entry is taken


def file_key(name: str, path: Path) -> str:
    """Survives copying, and tells two cards' GOPR0001.JPG apart."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        digest = hashlib.sha256(os.fsencode(f"{name}/{size}/") + file.read(_SAMPLE_BYTES))
        file.seek(max(0, size - _SAMPLE_BYTES))
        digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]


def read_photo(name: str, path: Path, key: str) -> Frame:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise OSError(0, f"it is larger than {MAX_FILE_BYTES >> 20} MB")
    data = path.read_bytes()
    exif = _exif(data)
    exposure_s, iso = (
        _positive(exif.get(tag))
        for tag in (ExifTags.Base.ExposureTime, ExifTags.Base.ISOSpeedRatings)
    )
    camera = CameraSettings(exposure_us=exposure_s and exposure_s * 1e6, gain=iso and iso / 100)
    name = os.fsencode(name).decode(errors="replace")
    frame = Frame(data, time.monotonic(), name, key, path.suffix.lower(), camera)
    if taken := _taken(exif):
        clock_s = taken.replace(tzinfo=taken.tzinfo or timezone.utc).timestamp()
        return replace(frame, clock_s=clock_s, clock_has_zone=bool(taken.tzinfo))
    return frame


def folder_entries(folder: Path, interval_s: float, notify: Notify) -> Generator[Entry, None, None]:
    """Photos by name. One with no time in its EXIF counts as `interval_s` after the last."""
    photos = find_photos(folder)

    def entries() -> Generator[Entry, None, None]:
        first_clock_s: float | None = None

        def read(name: str, key: str, nominal_s: float) -> Frame | None:
            try:
                frame = read_photo(name, photos[name], key)
            except OSError as error:
                notify(f"{photos[name]} cannot be read ({error.strerror})")
                return None
            if frame.clock_s is None or first_clock_s is None:
                return replace(frame, recording_s=nominal_s)
            return replace(frame, recording_s=frame.clock_s - first_clock_s)

        for index, (name, path) in enumerate(photos.items()):
            try:
                key = file_key(name, path)
                if index == 0:
                    first_clock_s = read_photo(name, path, key).clock_s
            except OSError as error:
                notify(f"{path} cannot be read ({error.strerror})")
                continue
            yield Entry(key, index * interval_s, partial(read, name, key, index * interval_s))

    return entries()


def video_entries(path: Path, notify: Notify) -> Generator[Entry, None, None]:
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
    if not video.grab():
        raise InputError(path, "is not a video that can be read, nor a JPEG, PNG or TIFF photo")
    key = file_key("", path)
    promised = video.get(cv2.CAP_PROP_FRAME_COUNT)

    def read(index: int, at_s: float) -> Frame | None:
        decoded, bgr = video.retrieve()
        if not decoded:
            return None
        pixels = np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
        name = f"{path.stem}_{index:06}.jpg"
        return Frame(pixels, time.monotonic(), name, f"{key}/{index}", recording_s=at_s)

    def entries() -> Generator[Entry, None, None]:
        index = 0
        try:
            while True:
                at_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield Entry(f"{key}/{index}", at_s, partial(read, index, at_s))
                index += 1
                # A damaged frame fails just as the end does, so look beyond it.
                if not any(video.grab() for _ in range(_MOST_BAD_FRAMES)):
                    break
            if index < 0.95 * promised:
                notify(f"{path} is damaged or cut short: {index} of {promised:.0f} frames read")
        finally:
            video.release()

    return entries()


def _exif(data: bytes) -> dict[int, Any]:
    try:
        image = Image.open(io.BytesIO(data), formats=["JPEG", "TIFF"])
        return image.getexif().get_ifd(ExifTags.IFD.Exif)
    except Exception:  # Pillow raises many kinds, and a damaged photo is still to be stored
        return {}


def _positive(value: object) -> float | None:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    return number if 0 < number < math.inf else None


def _taken(exif: dict[int, Any]) -> datetime | None:
    when, fraction, zone = (
        str(exif.get(ExifTags.Base[tag], "")).strip("\0 :")
        for tag in ("DateTimeOriginal", "SubsecTimeOriginal", "OffsetTimeOriginal")
    )
    try:
        layout = "%Y:%m:%d %H:%M:%S.%f" + ("%z" if zone else "")
        return datetime.strptime(f"{when}.{fraction[:6] or 0}{zone}", layout)
    except ValueError:
        return None
