import re
import subprocess
import sys
import urllib.request


def test_the_demo_runs_on_the_users_photos_and_leaves_a_shore_to_click_through(reef, tmp_path):
    (earlier := tmp_path / "run-1" / "reef.model").parent.mkdir()
    earlier.write_text("not the demo's")
    own = reef.photos, reef.annotations, "--labelset", reef.label_set
    command = [sys.executable, "-m", "reefsled", "demo", *own, "-o", tmp_path, "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as demo:
        try:
            said = ""
            while not (setup := re.search(r"name and password at (\S+)", said)):
                line = demo.stdout.readline()
                assert line, said
                said += line
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b'type="password"' in direct.open(setup[1]).read()
        finally:
            demo.terminate()
    assert "agree on 80 of 80 points" in said
    assert "The shore has confirmed everything" in said
    table = re.findall(r"^\w+ +([\d.]+) +([\d.]+) +([\d.]+) +([\d.]+)$", said, re.MULTILINE)
    assert table and all(abs(float(cover) - float(true)) < 15 for cover, _, _, true in table)
    assert (tmp_path / "run-2" / "report.html").is_file()
    assert earlier.read_text() == "not the demo's"


def test_bad_input_is_refused_before_anything_is_written(run, reef, tmp_path):
    output = "-o", tmp_path / "demo"
    assert "annotations" in run("demo", reef.photos, *output, status=2).stderr
    assert "missing.csv" in run("demo", reef.photos, "missing.csv", *output, status=1).stderr
    inside = "-o", reef.photos / "demo"
    assert "among your" in run("demo", reef.photos, reef.annotations, *inside, status=2).stderr
    assert not (tmp_path / "demo").exists()
