"""What the vehicle knew when it took a photo. `None` is unknown; zero is a measurement."""

from __future__ import annotations

from msgspec import Struct


class Pose(Struct, frozen=True, omit_defaults=True):
    """Where the camera was. Positions are WGS 84 degrees, with any layback applied."""

    latitude: float | None = None
    longitude: float | None = None
    depth_m: float | None = None  # of the camera, below the surface
    altitude_m: float | None = None  # of the camera, above the seabed
    heading_deg: float | None = None  # clockwise from true north
    water_depth_m: float | None = None  # from a boat's sounder
    layback_m: float | None = None  # how far astern of the antenna the position was put
    depth_source: str | None = None  # the message that depth came from
    unix_s: float | None = None  # UTC by the navigation's clock, which need not be the unit's


class CameraSettings(Struct, frozen=True, omit_defaults=True):
    """What the camera reported for one photo, or else what it accepted when it was set."""

    exposure_us: float | None = None
    gain: float | None = None  # a factor, or ISO / 100; a USB camera has units of its own
    white_balance_k: float | None = None
    colour_gains: tuple[float, float] | None = None  # red, blue
    focus: float | None = None  # dioptres; a USB camera has units of its own
    locked: tuple[str, ...] = ()  # of "exposure", "gain", "white_balance", "focus"


class Health(Struct, frozen=True, omit_defaults=True):
    temperature_c: float | None = None  # of the processor
    throttled: bool | None = None
    under_voltage: bool | None = None
    battery_v: float | None = None
    battery_percent: float | None = None
    free_bytes: int | None = None
