import csv
import os
import shutil
import socket
import subprocess
import sys

import pytest


@pytest.mark.skipif(not shutil.which("gst-launch-1.0"), reason="needs GStreamer")
def test_a_dive_run_as_systemd_runs_it_geotags_a_pipelines_photos(
    run, tmp_path, sentence, udp_port, until
):
    (tmp_path / "dive.toml").write_text(
        'source = "gst:videotestsrc is-live=true pattern=snow"\nstore = "store"\n'
        f'[navigation]\nnmea = "udp://127.0.0.1:{udp_port}"\nsounder = "sled"\n'
        "[capture]\nstart_depth_m = 2\ninterval_s = 0.2\n"
    )
    fix = "GPGGA,120000,1730.0000,S,14948.0000,W,1,08,1.0,0,M,,M,,"
    text = b"".join(map(sentence, (fix, "SDDPT,1.2,0", "YXDBS,,f,8.5,M,,F")))
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        socket.socket(type=socket.SOCK_DGRAM) as gps,
    ):
        systemd.bind(f"\0reefsled-test-{os.getpid()}")
        systemd.settimeout(60)
        dive = subprocess.Popen(
            [sys.executable, "-m", "reefsled", "dive", "--config", tmp_path / "dive.toml"],
            env=os.environ | {"NOTIFY_SOCKET": f"@reefsled-test-{os.getpid()}"},
        )
        try:
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            until(
                lambda: (
                    gps.sendto(text, ("127.0.0.1", udp_port))
                    and len(list(tmp_path.glob("store/**/*.jpg"))) >= 3
                )
            )
            dive.terminate()
            assert dive.wait(60) == 0
        finally:
            dive.kill()
    run(
        "store",
        "export",
        "--store",
        tmp_path / "store",
        "--table",
        "photos",
        "-o",
        tmp_path / "photos.csv",
    )
    with (tmp_path / "photos.csv").open(encoding="utf-8-sig") as file:
        photo = next(csv.DictReader(file))
    assert (float(photo["Latitude"]), float(photo["Longitude"])) == (-17.5, -149.8)
    assert (float(photo["Depth"]), float(photo["Altitude"])) == (8.5, 1.2)
