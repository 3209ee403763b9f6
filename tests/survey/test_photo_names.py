import pytest

from reefsled.survey.photos import find_photos, match_names, photos_in


@pytest.mark.parametrize(
    ("name", "known", "right"),
    [
        ("IMG_1.JPG", ["img_1.jpg"], "img_1.jpg"),
        ("C:\\Survey\\north\\1.jpg", ["north/1.jpg", "south/1.jpg"], "north/1.jpg"),
        ("D:\\old\\1.jpg", ["2024/1.jpg"], "2024/1.jpg"),
        ("dive.2.1", ["dive.2.1.png", "dive.2.png"], "dive.2.1.png"),
        ("1.JPG", ["1.jpg", "1.png"], "1.jpg"),
        ("1.jpg", ["1.jpg", "copies/1.jpg"], "1.jpg"),
        ("Ancoras.jpg", ["A\u0302ncoras.jpg"], "A\u0302ncoras.jpg"),
        ("CÔTE", ["côte.jpg", "côté.jpg"], "côte.jpg"),
        ("1", ["1.jpg", "1.png"], None),
        ("1.jpg", ["north/1.jpg", "south/1.jpg"], None),
        ("1.jpg", ["north/1.jpg", "south/1.png"], None),
        ("south/1.jpg", ["north/1.jpg", "south/2.jpg"], None),
        ("2023/t1/1.jpg", ["2024/t1/1.jpg", "2023/t1/2.jpg"], None),
    ],
)
def test_a_name_finds_its_one_photo_or_none(name, known, right):
    matched, missing = match_names([name], known)
    assert matched.get(name) == right
    assert (name in missing) == (right is None)


@pytest.mark.parametrize(
    ("known", "right"), [("north/1.jpg", {"north/1.jpg": "north/1.jpg"}), ("1.jpg", {})]
)
def test_two_photos_never_share_one_file(known, right):
    assert match_names(["north/1.jpg", "south/1.jpg"], [known])[0] == right


def test_two_spellings_of_one_name_share_their_photo():
    assert match_names(["A.JPG", "a.jpg"], ["a.jpg"])[0] == {"A.JPG": "a.jpg", "a.jpg": "a.jpg"}


def test_hidden_files_are_not_photos(tmp_path):
    for name in ("a/1.JPG", "a/._1.JPG", ".Trashes/2.jpg", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(find_photos(tmp_path)) == ["a/1.JPG"]


def test_photos_come_in_the_order_of_their_names(tmp_path):
    names = ["a b/z.jpg", "a.jpg", "a/b/c.PNG", "a/b0.jpg", "a0.tif", "b.jpg"]
    for name in [*names, "a/.hidden/x.jpg", "a/._b0.jpg", "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert list(photos_in(tmp_path)) == [(name, tmp_path / name) for name in sorted(names)]
