import polars as pl


def test_brazil_gives_the_known_counts_and_names_the_unrelated_photos(run, data, tmp_path):
    files = [data / "labels" / "brazil" / f"EVSET_{who}.csv" for who in ("EXP", "AU", "COM")]
    done = run("study", *files, "-o", tmp_path, "--by", "site,year")
    pairs = pl.read_csv(tmp_path / "agreement.csv").head(3)
    assert pairs["Points", "Equal"].rows() == [(12_100, 7702), (12_100, 7319), (12_100, 8818)]
    unrelated = {"FB_2017_aberta_t2_q (3).JPG", "PC_2015_aberta_t2_q (10).JPG"}
    assert set(pl.read_csv(tmp_path / "left_out.csv")["Photo"]) == unrelated
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(photo in done.stderr and photo in page for photo in unrelated)
    common = pl.col("Label").is_in(["TURF", "SUB", "MFL", "TWS"])
    errors = pl.read_csv(tmp_path / "error.csv").filter(common, Annotator="EVSET_COM")
    assert (errors["Locations"][0], round(errors["MAE"].mean(), 1)) == (15, 6.8)


def test_ningaloo_is_five_observers_in_one_file(run, data, tmp_path):
    done = run("study", data / "labels" / "ningaloo" / "classification_raw.csv.gz", "-o", tmp_path)
    assert "Fleiss' kappa among 5 people: 0.563" in done.stdout
    shares = pl.read_csv(tmp_path / "agreement.csv")["Agreement"].round(3)
    assert (len(shares), shares.min(), shares.max()) == (10, 0.638, 0.787)


def test_an_input_in_the_output_folder_is_not_overwritten(run, tmp_path):
    (tmp_path / "cover.csv").write_text("Name,Point,Label\na,1,X\n")
    done = run("study", tmp_path / "cover.csv", tmp_path / "cover.csv", "-o", tmp_path, status=1)
    assert "is an input" in done.stderr


def test_pacific_labeled_corals_is_studied_against_its_archived_labels(run, tmp_path):
    files = {
        "labelmap": "labelid, name\n1, Porites\n2, Transect hardware\n",
        "imagemap": "imageid, imagefile\n1, a.jpg\n",
        "annotations": "imageid, row, col, archived, host, visitor1\n"
        "1, 5, 5, 1, 2, 2\n1, 50, 5, 1, 1, 2\n1, 5, 50, 1, 1, 1\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.txt").write_text(text)
    run("study", tmp_path, "-o", tmp_path / "out", "--map", "consensus")
    pairs = pl.read_csv(tmp_path / "out" / "agreement.csv")["First", "Second", "Equal"]
    assert pairs.rows()[:2] == [("archived", "host", 3), ("archived", "visitor1", 2)]
    run("consensus", tmp_path, "-o", tmp_path / "out" / "labels.csv", "--expert", "archived")
    assert pl.read_csv(tmp_path / "out" / "labels.csv")["label"].to_list() == ["Porites"] * 3
