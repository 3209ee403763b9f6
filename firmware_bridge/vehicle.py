"""The camera, the navigation and the rule for when to capture, working together."""

from __future__ import annotations

from pathlib import Path

from reefsled.firmware_bridge.frames import Frame, IsStored, Notify
from reefsled.firmware_bridge.health import read_health
from reefsled.firmware_bridge.recordings import folder_entries, video_entries
from reefsled.firmware_bridge.settings import CameraConfig, CaptureConfig, NavigationConfig
from reefsled.survey.photos import PHOTO_SUFFIXES
from reefsled.survey.telemetry import Health, Pose


class Vehicle:
    def __init__(
        self,
        source: str,
        camera: CameraConfig,
        navigation: NavigationConfig,
        capture: CaptureConfig,
        *,
        is_stored: IsStored,
        notify: Notify,
    ) -> None:
        path = Path(source)
        self.name = source
        self.is_recording = True
        self.finished = False
        self._is_stored = is_stored
        self._due_s = 0.0
        if path.is_file() and path.suffix.lower() not in PHOTO_SUFFIXES:
            self._entries = video_entries(path, notify)
            self._interval_s = 1.0 if capture.interval_s is None else capture.interval_s
        else:
            self._entries, self._interval_s = folder_entries(path, 1.0, notify), 0.0

    def __enter__(self) -> Vehicle:
        return self

    def __exit__(self, *_: object) -> None:
        self._entries.close()

    def next_frame(self, timeout_s: float = 1.0) -> Frame | None:
        for entry in self._entries:
            if entry.recording_s >= self._due_s:
                self._due_s += self._interval_s
                if not self._is_stored(entry.key):
                    return entry.read()
        self.finished = True
        return None

    def pose_of(self, frame: Frame) -> Pose:
        return Pose()

    def pose_at(self, monotonic_s: float) -> Pose:
        return Pose()

    def health(self, store: Path) -> Health:
        return read_health(store)

    def tell_pilot(self, text: str, *, warning: bool = False) -> None:
        pass

    def show_pilot(self, **values: float) -> None:
        pass
