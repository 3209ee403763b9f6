"""The loop that takes frames from the vehicle and saves them. No fault ends a live one."""

from __future__ import annotations

import errno
import time
from collections.abc import Callable
from dataclasses import dataclass

from reefsled.edge.logbook import Logbook
from reefsled.edge.monitor import Counts, Monitor
from reefsled.edge.settings import DiveSettings
from reefsled.edge.store_writer import StoreWriter
from reefsled.firmware_bridge.frames import Frame
from reefsled.firmware_bridge.vehicle import Vehicle
from reefsled.firmware_bridge.watchdog import notify_alive
from reefsled.survey.dives import DivePhoto
from reefsled.survey.telemetry import Pose

RETRY_S = 0.5


@dataclass
class Capture:
    dive: str
    started_s: float  # by the monotonic clock
    settings: DiveSettings
    vehicle: Vehicle
    writer: StoreWriter
    saved: Callable[[DivePhoto], None]
    counts: Counts
    monitor: Monitor
    logbook: Logbook

    def run(self, stopping: Callable[[], bool]) -> str:
        """Capture until there is a reason not to, and give it.

        A folder or video loses nothing by waiting, so its dive ends when a photo cannot be saved.
        """
        frame: Frame | None = None  # stays in hand while the disk is full
        full = False
        while not stopping():
            notify_alive()
            self.monitor.tick()
            if self.counts.photos == self.settings.max_photos:
                return "photo limit"
            try:
                frame = frame or self.vehicle.next_frame(timeout_s=RETRY_S)
                if frame:
                    self._save(frame)
                    if full:
                        self.logbook.note("There is room again: capture goes on.")
                    frame, full = None, False
                elif self.vehicle.finished:
                    return "source used up"
            except Exception as error:
                full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
                if full:
                    self.logbook.fall_short("DISK FULL: capture has stopped.")
                else:
                    cause = getattr(error, "strerror", None) or repr(error)
                    self.logbook.fall_short(f"A photo could not be saved ({cause}).")
                    frame = None
                if self.vehicle.is_recording:
                    return "disk full" if full else "failed"
                time.sleep(RETRY_S)
        return "disk full" if full else "stopped"

    def _save(self, frame: Frame) -> None:
        data = frame.encoded()
        if len(data) > self.monitor.room_bytes():
            raise OSError(errno.ENOSPC, "only the reserve is left")
        photo = self.writer.save_photo(
            data,
            dive=self.dive,
            number=self.counts.photos + 1,
            suffix=frame.suffix,
            elapsed_s=frame.monotonic_s - self.started_s,
            unix_s=time.time() - (time.monotonic() - frame.monotonic_s),
            exif_unix_s=frame.clock_s,
            recording_s=frame.recording_s,
            original_name=frame.name and frame.name.encode(errors="replace").decode(),
            pose=self._pose_of(frame),
            camera=frame.camera,
            field_of_view_deg=self.settings.field_of_view_deg,
            px_per_cm=self.settings.px_per_cm,
            key=frame.key,
        )
        self.counts.photos += 1
        self.counts.size += photo.size
        self.saved(photo)

    def _pose_of(self, frame: Frame) -> Pose:
        try:
            return self.vehicle.pose_of(frame)
        except Exception as error:
            self.logbook.warn(f"Navigation failed ({error!r}); photos are saved without it.")
            return Pose()
