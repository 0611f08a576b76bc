import json

import numpy as np
import pytest

from tests.classification.toy import stamped, stamps
from tests.data.files import write_frames
from vp_keras import UserError
from vp_keras.starter.looking import published_set
from vpk_benchmarks.kinetics import Kinetics
from vpk_benchmarks.twenty_bn import Jester, SomethingSomething

SMALL = {"context": 2, "size": (4, 4), "channels": 1}
# Video 5 is listed but missing.
LISTS = {"train": {1: 0, 2: 1, 3: 0, 4: 1, 5: 1}, "validation": {6: 1, 7: 0}, "test": {8: 1}}
PRESENT = (1, 2, 3, 4, 6, 7, 8)
SPORTS = ["air drumming", "passing American football (in game)"]
GESTURES = ["Swiping Right", "Swiping Left"]
TEMPLATES = ["Pushing [something] from right to left", "Pushing [something] from left to right"]


def put(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8", newline="")


def kinetics(folder):
    for name, videos in LISTS.items():
        rows = [
            [SPORTS[label], f"-vid_{n:06}", str(n), str(n + 10), name]
            for n, label in videos.items()
        ]
        rows.insert(0, ["label", "youtube_id", "time_start", "time_end", "split"])
        text = "".join(",".join(row[name == "test" :]) + "\n" for row in rows)
        put(folder / "annotations" / f"{name.replace('validation', 'val')}.csv", text)
    for n in PRESENT:
        name = f"air_drumming/-vid_{n:06}_{n:06}_{n + 10:06}" if n % 2 else f"-vid_{n:06}"
        stamped(folder / "videos" / f"{name}.mkv", n)
    return SPORTS


def jester(folder):
    put(folder / "jester-v1-labels.csv", "\n".join(GESTURES) + "\n")
    for name, videos in LISTS.items():
        rows = (f"{n};{GESTURES[label]}" if name != "test" else n for n, label in videos.items())
        put(folder / f"jester-v1-{name}.csv", "".join(f"{row}\n" for row in rows))
    for n in PRESENT:
        frames = np.full((3, 4, 4), n, "uint8")
        write_frames(folder / "20bn-jester-v1" / str(n), frames, [f"{t:05}.png" for t in (1, 2, 3)])
    return GESTURES


def something(folder):
    names = [template.replace("[", "").replace("]", "") for template in TEMPLATES]
    put(folder / "labels" / "labels.json", json.dumps({names[1]: "1", names[0]: "0"}))
    for name, videos in LISTS.items():
        rows = [
            {"id": str(n)} | ({} if name == "test" else {"template": TEMPLATES[label]})
            for n, label in videos.items()
        ]
        put(folder / "labels" / f"{name}.json", json.dumps(rows))
    for n in PRESENT:
        stamped(folder / "20bn-something-something-v2" / f"{n}.mkv", n)
    return names


def expected(names):
    numbers = {"train": {1: 0, 2: 1}, "validation": {3: 0, 4: 1}, "test": LISTS["validation"]}
    return {split: {n: names[at] for n, at in some.items()} for split, some in numbers.items()}


@pytest.mark.parametrize(
    ("name", "kind", "write", "mirrored"),
    [
        ("kinetics", Kinetics, kinetics, (0, 1)),
        ("jester", Jester, jester, (1, 0)),
        ("something_something", SomethingSomething, something, (1, 0)),
    ],
)
def test_each_set_is_read_as_distributed(tmp_path, tmp_path_factory, name, kind, write, mirrored):
    names = write(tmp_path)
    assert published_set(tmp_path) == name
    splits = kind(path=tmp_path, **SMALL).open()
    assert (splits.description.classes, splits.description.mirrored) == (tuple(names), mirrored)
    assert stamps(splits) == expected(names)
    assert "4 of 5 train, 2 of 2 validation" in splits.notes[0]
    with pytest.raises(UserError, match="has no labels, so it cannot be scored"):
        kind(path=tmp_path, score_on="test").open()
    with pytest.raises(UserError, match="none of the 5 videos"):
        kind(path=tmp_path, videos=tmp_path_factory.mktemp("empty")).open()


def test_the_published_answers_label_the_test_list(tmp_path):
    names = something(tmp_path)
    put(tmp_path / "labels" / "test-answers.csv", f"8;{names[1]}\n")
    found = stamps(SomethingSomething(path=tmp_path, score_on="test", **SMALL).open())
    assert [set(videos) for videos in found.values()] == [{1, 2, 3, 4}, {6, 7}, {8}]
    assert found["test"] == {8: names[1]}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "My list\n\n" + text.replace(",", ";") + ";;;;\n",
        lambda text: text.replace(",", "\t").replace("\t1\t11\t", "\t1.0\t11.0\t"),
        lambda text: text.replace("air drumming", '"air drumming"').replace(",", ", "),
    ],
)
def test_a_list_that_a_spreadsheet_saved_reads_the_same(tmp_path, change):
    kinetics(tmp_path)
    file = tmp_path / "annotations" / "train.csv"
    put(file, change(file.read_text()))
    assert stamps(Kinetics(path=tmp_path, **SMALL).open()) == expected(SPORTS)


def test_a_time_with_a_thousands_point_is_not_cut_to_one_second(tmp_path):
    put(file := tmp_path / "train.csv", "label,youtube_id,time_start,time_end\na,v,990.0,1.062\n")
    with pytest.raises(UserError, match=r"train\.csv:2: the times must be seconds"):
        Kinetics().rows(file)


@pytest.mark.parametrize("heading", ["", "label\n", "Jester, version 1\n\nname\n"])
def test_a_heading_above_jesters_labels_is_no_class(tmp_path, heading):
    jester(tmp_path)
    names = ("Thumb Up", GESTURES[0], "Unused", GESTURES[1])
    put(tmp_path / "jester-v1-labels.csv", heading + "\n".join(names))
    put(tmp_path / "jester-v1-validation.csv", "6;Thumb Up\n")  # It has no training video.
    assert Jester(path=tmp_path).describe().classes == names


def test_a_fault_in_a_list_is_named_with_its_line(tmp_path):
    jester(tmp_path)
    file = tmp_path / "jester-v1-validation.csv"
    put(file, "video_id,label,frames\n6,Swiping Left,37\n7,Swiping Rihgt,37\n")
    with pytest.raises(UserError, match=r"validation\.csv:3: .*Did you mean 'Swiping Right'"):
        Jester(path=tmp_path).open()
    put(file, "#REF!;Swiping Left\n7;Swiping Left\n")
    with pytest.raises(UserError, match=r"validation\.csv:1: '#REF!' is not a video's number"):
        Jester(path=tmp_path).open()
    file.unlink()
    with pytest.raises(UserError, match=r"such as validation\.csv"):
        Jester(path=tmp_path).open()
