import polars as pl
import pytest


def table(path):
    return pl.read_csv(path, infer_schema=False)


def test_dog_beats_the_vote(run, data, tmp_path):
    dog, out, people = data / "labels" / "dog", tmp_path / "out.csv", tmp_path / "people.csv"
    run("consensus", dog / "answer.csv", "-o", out, "--reputations", people)
    found = table(out).join(table(dog / "truth.csv"), left_on="item", right_on="question")
    assert found.columns[:3] == ["item", "label", "confidence"]
    assert len(found) == 807
    assert (found["label"] == found["truth"]).mean() >= 0.835
    assert pl.read_csv(people)["answers"].sum() == 8070


def test_ningaloo_as_it_is_and_no_rare_label_takes_over(run, data, tmp_path):
    source = data / "labels" / "ningaloo" / "classification_raw.csv.gz"
    done = run("consensus", source, "-o", tmp_path / "out.csv")
    assert "Fleiss' kappa: 0.563" in done.stdout
    labels = table(tmp_path / "out.csv")["label"]
    assert len(labels) == 12_033
    assert (labels == "Exclude | Sampling Infrastructure").sum() < 148  # its votes


def test_experts_and_truth_are_fixed_and_the_machine_has_no_vote(run, tmp_path):
    rows = ["Task ID;User name;Answer"]
    for n in range(12):
        rows += [f"{n};volunteer-1;turf", f"{n};=volunteer-2;CCA", f"{n};Expert;CCA"]
    rows += ["a;volunteer-1;Sand", "a;robot;CCA", "b;volunteer-1;Turf", "b;=volunteer-2;CCA"]
    rows += ["c;Expert;Sand", "c;expert-2;CCA", "d;Expert;CCA"]
    answers, truth, out, people = (tmp_path / f"{n}.csv" for n in ("in", "truth", "out", "people"))
    answers.write_text("\n".join(rows))
    truth.write_text("item,truth\nd,sand\n")
    experts = "--expert", "expert", "--expert", "expert-2"
    run("consensus", answers, "-o", out, "--truth", truth, "--reputations", people, *experts)
    found = table(out).rows_by_key("item", unique=True)
    assert found["0"] == ("CCA", "1.0", "3", "fixed")
    assert found["d"] == ("Sand", "1.0", "1", "fixed")
    assert (found["a"][0], found["a"][2]) == ("Sand", "1")
    assert found["b"][0] == "CCA"
    assert found["c"][3] == "ask an expert"
    ranked = table(people)
    assert ranked["person"].to_list() == ["'=volunteer-2", "volunteer-1"]
    assert ranked["confuses"][1].startswith("CCA called turf (1")


@pytest.mark.parametrize("options", [(), ("--expert", "p")])
def test_one_answer_is_enough(run, tmp_path, options):
    (tmp_path / "in.csv").write_text("item,person,label\n1,p,Sand\n")
    people = "--reputations", tmp_path / "people.csv"
    run("consensus", tmp_path / "in.csv", "-o", tmp_path / "out.csv", *people, *options)
    assert table(tmp_path / "out.csv")["label"].to_list() == ["Sand"]


def test_a_misspelt_expert_and_overwriting_the_answers_are_refused(run, tmp_path):
    answers = tmp_path / "in.csv"
    answers.write_text("item,person,label\n1,p,Sand\n")
    done = run("consensus", answers, "-o", tmp_path / "out.csv", "--expert", "q", status=1)
    assert "nobody is called 'q'" in done.stderr
    assert "is an input" in run("consensus", answers, "-o", answers, status=1).stderr
