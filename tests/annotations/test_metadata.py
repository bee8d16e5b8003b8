"""Metadata: tables as people save them, the clips that rows mean, and joining it to other tables."""

import datetime
import shutil

import openpyxl
import pandas as pd
import pytest

import slowsight
from footage import numbered, write_video
from slowsight import SettingsError
from slowsight.core.table_writing import records, write_csv
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import with_metadata
from slowsight.output.rows import read_rows
from slowsight.store.storage import Storage

EXPECTED = [
    {"clip": "a.mkv", "animal": "007", "weight": 21.5, "day": 1, "px_per_cm": 2.5, "started": "2026-03-14T22:00:00"},
    {"clip": "b.mkv", "animal": "12", "weight": None, "day": 2, "px_per_cm": 4.0, "started": "2026-03-02T06:30:00"},
]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("metadata")
    for name in ("a.mkv", "b.mkv", "pair.mkv"):
        write_video(folder / name, numbered(50))
    store = slowsight.open(folder / "lab")
    store.ingest([folder / "a.mkv", folder / "b.mkv"], size=16)
    store.ingest(folder / "pair.mkv", regions={"left": [0, 0, 16, 8], "right": [0, 8, 16, 8]})
    return folder / "lab"


@pytest.fixture
def cohort(store, original, tmp_path):
    shutil.copytree(original, tmp_path / "lab")
    return store


def table_of(**columns):
    return pd.DataFrame(columns)


def saved(table, path):
    with path.open("w") as file:
        write_csv(table, file)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "clip,animal,weight,day,px_per_cm,started\n"
        "a.mkv,007,21.5,1,2.5,2026-03-14 22:00\nb.mkv,12,NA,2,4,2026-03-02T06:30:00\n",
        "Cohort 3\n\nFile;animal;weight;day;Pixels per cm;Started\n"
        "D:\\films\\A.avi;007;21,5;1;2,5;14.03.2026 22:00\n;;;;;\nb;12;;2;4;02.03.2026 06:30\nChecked by Jo\n",
        ",clip,animal,weight,day,px_per_cm,started\n"
        "0,a.mkv,'007,21.5,1.0,2.5,3/14/2026 10:00 PM\n1,b.mkv,'12,,2.0,4,3/2/26 6:30 AM\n",
    ],
)
def test_a_file_gives_the_same_values_however_it_was_saved(cohort, tmp_path, text):
    (tmp_path / "animals.csv").write_text(text)
    assert records(cohort.add_metadata(tmp_path / "animals.csv"))[:2] == EXPECTED


def test_a_workbook_is_read_as_it_is_shown(cohort, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(list(EXPECTED[0]))
    book.active.append(["a.mkv", 7, 21.5, 1, 2.5, datetime.datetime(2026, 3, 14, 22)])
    book.active.append(["b.mkv", 12, None, 2, 4, datetime.datetime(2026, 3, 2, 6, 30)])
    book.active["B2"].number_format = "000"
    book.save(tmp_path / "animals.xlsx")
    assert records(cohort.add_metadata(tmp_path / "animals.xlsx"))[:2] == EXPECTED


@pytest.mark.parametrize(
    "values", [["1.1", "1.10"], ["12E3", "4"], ["none", "5"], ["NA", "=x"], [True, False], [1, 2.5]]
)
def test_values_come_back_from_a_backup_as_they_were(cohort, original, tmp_path, values):
    table = cohort.add_metadata(table_of(clip=["a.mkv", "b.mkv"], value=values))
    assert table.value.tolist()[:2] == values
    other = slowsight.open(shutil.copytree(original, tmp_path / "other"))
    assert records(other.add_metadata(saved(table, tmp_path / "backup.csv"))) == records(table)


def test_a_source_means_all_its_clips_and_a_subject_picks_one(cohort):
    cohort.add_metadata(table_of(clip=["pair.mkv"], cage=[3]))
    rows = table_of(clip=["pair.mkv", "pair.mkv", "a.mkv"], subject=["Right", "left", "M7"], sex=["f", "m", "x"])
    table = cohort.add_metadata(rows).set_index("clip")
    assert table.cage.dropna().to_dict() == {"pair.mkv:left": 3, "pair.mkv:right": 3}
    assert table.sex.dropna().to_dict() == {"a.mkv": "x", "pair.mkv:left": "m", "pair.mkv:right": "f"}


def test_a_later_table_corrects_and_globs_cover_later_clips(cohort, caplog):
    cohort.add_metadata(table_of(clip=["*"], group=["control"], room=["A"]))
    cohort.add_metadata(
        table_of(clip=["b.mkv", "late"], group=["drug", "sham"], room=[None, None]), keep_unmatched=True
    )
    assert "group of b.mkv from control to drug" in caplog.text
    cohort.ingest({"late": numbered(10), "later": numbered(12)})
    table = cohort.remove_metadata("room", within="a.mkv").set_index("clip")
    assert table.group[["a.mkv", "b.mkv", "late", "later"]].tolist() == ["control", "drug", "sham", "control"]
    assert table.room.isna().to_dict() == {name: name == "a.mkv" for name in table.index}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"clip": ["a.mkv", "bb.mkv"], "n": [1, 2]}, "line 3: 'bb.mkv' matches no clip. Did you mean 'b.mkv'"),
        ({"clip": ["*", "b.mkv"], "n": [1, 2]}, "line 3 contradicts line 2. They give b.mkv the n 2 and 1"),
        ({"clip": ["a.mkv", None], "n": [1, 2]}, "line 3: the row has values and names no clip"),
        ({"clip": ["pair.mkv"], "subject": ["male"]}, "no subject 'male'. Its subjects are left, right"),
        ({"clip": ["a.mkv"], "px_per_cm": [0]}, "px_per_cm is 0"),
        ({"clip": ["a.mkv"], "px_per_cm": ["ten"]}, "'ten' on line 2"),
        ({"clip": ["a.mkv"], "started": ["01/03/2026 10:00"]}, "day and month cannot be told apart"),
        ({"clip": ["a.mkv"], "started": ["22:00"]}, "Write the date and the time"),
        ({"animal": ["a.mkv"], "n": [1]}, "no header with a column clip"),
    ],
)
def test_a_bad_table_is_refused_and_nothing_is_added(cohort, columns, message):
    with pytest.raises(SettingsError, match=message):
        cohort.add_metadata(pd.DataFrame(columns))
    assert list(cohort.metadata()) == ["clip"]


def test_a_stray_word_and_a_second_spelling_are_warned_of(cohort, tmp_path, caplog):
    (tmp_path / "animals.csv").write_text("clip,group,weight\na.mkv,Control,21\nb.mkv,control,about 20\n")
    assert cohort.add_metadata(tmp_path / "animals.csv").weight.tolist()[:2] == ["21", "about 20"]
    assert "'weight' is kept as text, since it has 'about 20' on line 3" in caplog.text
    assert "'Control' and 'control'" in caplog.text


def test_a_folders_values_stay_with_its_clips_when_it_is_moved(store, tmp_path):
    write_video(tmp_path / "disk" / "cage" / "a.mkv", numbered(10))
    store.ingest(tmp_path / "disk" / "cage", size=16)
    store.add_metadata(table_of(clip=[str(tmp_path / "disk" / "cage")], group=["drug"]))
    store.add_scale([[0, 0], [10, 0]], cm=5, within=tmp_path / "disk" / "cage")
    (tmp_path / "disk").rename(tmp_path / "archive")
    store.ingest(tmp_path / "archive" / "cage")
    assert records(store.metadata()) == [{"clip": "a.mkv", "group": "drug", "px_per_cm": 2}]


def test_saved_bouts_are_listed_with_their_metadata(cohort, tmp_path):
    cohort.add_metadata(table_of(clip=["a.mkv"], animal=["007"], group=["drug"]))
    bouts = cohort.timeline(table_of(clip=["a.mkv"], start_frame=[0], stop_frame=[3], label=["rears"]))
    [row] = records(cohort.save(bouts, tmp_path / "saved"))
    assert (row["animal"], row["group"]) == ("007", "drug")
    assert row["file"].endswith("a_mkv_000000-000003_rears.mp4")


def test_a_drawn_length_gives_the_scale(cohort):
    table = cohort.add_scale([[1, 1], [10, 13]], cm=6, within="a.mkv")
    assert table.px_per_cm.dropna().tolist() == [2.5]
    with pytest.raises(SettingsError, match="outside the picture"):
        cohort.add_scale([[1, 1], [1000, 13]], cm=6)
    with pytest.raises(SettingsError, match="same point"):
        cohort.add_scale("3,3,3,3", cm=6)
    cohort.add_scale([[1, 1], [10, 13]], cm=3)
    cohort.ingest({"same size": numbered(10), "larger": numbered(10).repeat(2, axis=1)})
    scales = cohort.metadata().set_index("clip").px_per_cm
    assert scales["same size"] == 5
    assert pd.isna(scales["larger"])


def test_joining_keeps_a_tables_own_columns_and_happens_once(cohort, tmp_path):
    cohort.add_metadata(table_of(clip=["a.mkv"], seconds=[600], label=["x"], animal=["007"]))
    corpus = Corpus(Storage(tmp_path / "lab"))
    joined = with_metadata(corpus, table_of(clip=["b.mkv", "a.mkv"], seconds=[1.0, 2.0]))
    assert records(joined)[1] == {
        "clip": "a.mkv",
        "metadata_seconds": 600,
        "metadata_label": "x",
        "animal": "007",
        "seconds": 2,
    }
    assert with_metadata(corpus, joined).equals(joined)


def test_joined_metadata_is_never_read_as_a_label_a_subject_or_a_rate(cohort, tmp_path):
    cohort.add_labels(table_of(clip=["a.mkv", "b.mkv"], start=[0.4, 1], end=[0.8, 2], label="rest"))
    plain = cohort.labels()
    cohort.add_metadata(
        table_of(clip=["?.mkv"], group=["drug"], animal=["007"], fps=[5], subject=["M"], feeding=["9:30"])
    )
    joined = cohort.labels()
    assert list(joined) == [*plain, "group", "animal", "fps", "metadata_subject", "feeding"]
    assert "group" not in cohort.labels(with_apart=True)

    corpus = Corpus(Storage(tmp_path / "lab"))
    unlabelled = pd.DataFrame(joined).drop(columns="label")
    for bouts in (unlabelled, saved(unlabelled, tmp_path / "events.csv")):
        summary = cohort.summarise(bouts)
        assert summary.label.tolist() == ["event", "event"]
        assert summary.seconds.tolist() == pytest.approx([0.4, 1])
        assert [row.bout.start for row in read_rows(corpus, bouts)] == [10, 25]
    assert cohort.add_labels(saved(joined, tmp_path / "labels.csv")).equals(joined)


def test_headings_are_kept_as_text_and_come_back(cohort, tmp_path):
    given = table_of(clip=["a.mkv"], **{"@cage": ["x"], "+/-": ["y"], "007": ["z"]})
    cohort.add_metadata(given)
    before = cohort.metadata()
    backup = saved(before, tmp_path / "backup.csv")
    assert backup.read_text().startswith("clip,'@cage,'+/-,'007\n")
    cohort.remove_metadata(["@cage", "+/-", "007"])
    cohort.add_metadata(backup)
    pd.testing.assert_frame_equal(cohort.metadata(), before)

    corpus = Corpus(cohort._connection.storage())
    bouts = table_of(clip=["a.mkv"], start=[0], end=[0.08], start_frame=[0], stop_frame=[2], **{"-dose": [3]})
    (row,) = read_rows(corpus, saved(with_metadata(corpus, bouts), tmp_path / "bouts.csv"))
    assert set(row.cells) == set(bouts)
