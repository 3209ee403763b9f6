import io
import socket
import time
from contextlib import ExitStack
from functools import reduce

import numpy as np
import pytest
from PIL import ExifTags, Image

from reefsled.firmware_bridge.settings import CameraConfig, CaptureConfig, NavigationConfig
from reefsled.firmware_bridge.vehicle import Vehicle


@pytest.fixture
def notes():
    return []


@pytest.fixture
def vehicle(notes):
    """Opens a vehicle, and closes it after the test."""
    with ExitStack() as stack:

        def vehicle(source, camera=None, navigation=None, capture=None, stored=()):
            settings = (
                CameraConfig(**camera or {}),
                NavigationConfig(**navigation or {}),
                CaptureConfig(**capture or {}),
            )
            hooks = {"is_stored": lambda key: key in stored, "notify": notes.append}
            return stack.enter_context(Vehicle(str(source), *settings, **hooks))

        yield vehicle


@pytest.fixture
def until():
    """Calls a function until it gives something, and returns that."""

    def until(function, limit_s=60):
        end_s = time.monotonic() + limit_s
        while not (result := function()):
            assert time.monotonic() < end_s, "waited in vain"
            time.sleep(0.02)
        return result

    return until


@pytest.fixture
def drain():
    def drain(vehicle):
        frames = []
        while not vehicle.finished:
            if frame := vehicle.next_frame():
                frames.append(frame)
        return frames

    return drain


@pytest.fixture
def jpeg():
    def jpeg(seed=0, **tags):
        pixels = np.random.default_rng(seed).integers(0, 256, (96, 128, 3), np.uint8)
        exif, file = Image.Exif(), io.BytesIO()
        exif[ExifTags.IFD.Exif] = {ExifTags.Base[tag]: value for tag, value in tags.items()}
        Image.fromarray(pixels).save(file, "JPEG", exif=exif)
        return file.getvalue()

    return jpeg


@pytest.fixture
def folder(tmp_path, jpeg):
    (tmp_path / "photos").mkdir()
    for index in range(5):
        (tmp_path / "photos" / f"{index}.jpg").write_bytes(jpeg(index))
    return tmp_path / "photos"


@pytest.fixture
def sentence():
    return lambda body: f"${body}*{reduce(lambda a, b: a ^ b, body.encode()):02X}\r\n".encode()


@pytest.fixture
def udp_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
