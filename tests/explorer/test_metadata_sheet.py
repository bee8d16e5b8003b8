"""The metadata, as the page edits and imports it."""

import pandas as pd
import pytest

from footage import numbered, write_video
from visitor import visiting


@pytest.fixture
def page(lab):
    with visiting(lab) as visitor:
        yield visitor


def edit(page, column, *texts):
    """Type texts into a column, from its first row down. None leaves a cell alone."""
    clips = [clip["id"] for clip in page.get("store").value["clips"]]
    typed = {clip: text for clip, text in zip(clips, texts, strict=False) if text is not None}
    return page.post("edit-metadata", columns=[[column, typed]]).value


def values(lab, column):
    return [None if pd.isna(value) else value for value in lab.metadata()[column][:2]]


@pytest.mark.parametrize(
    ("first", "second", "stored"),
    [
        ("007", "12", ["007", "12"]),
        ("12", "007", ["12", "007"]),
        ("25,5", "26.5", [25.5, 26.5]),
        ("25.5", "NA", [25.5, None]),
        ("wild type", "1.10", ["wild type", "1.10"]),
        ("=1+1", 'a "b"; c, d', ["=1+1", 'a "b"; c, d']),
        ("none", "ü", ["none", "ü"]),
    ],
)
def test_a_typed_cell_is_read_as_it_would_be_in_a_file(page, lab, first, second, stored):
    edit(page, "animal", first)
    assert edit(page, "Animal", None, second)["errors"] == []
    assert values(lab, "animal") == stored


def test_a_faulty_cell_is_refused_and_the_others_are_kept(page, lab):
    reply = edit(page, "px_per_cm", "12,5", "wide")
    assert [error[1] for error in reply["errors"]] == [page.clip("clip1.mkv")["id"]]
    assert values(lab, "px_per_cm") == [12.5, None]
    reply = edit(page, "started", "tonight", "1.3.2026 22:00")
    assert "2026-03-01 22:00:00" in reply["errors"][0][2]
    assert list(dict(reply["columns"])["started"].values()) == ["2026-03-01 22:00:00"]


def test_a_slip_in_a_column_of_numbers_is_noted_and_leaves_no_trace(page, lab):
    assert "because of '25 g'" in edit(page, "weight", "25 g", "26.5", "27")["notes"][0]
    assert edit(page, "weight", "25")["notes"] == []
    assert values(lab, "weight") == [25, 26.5]


def test_clearing_and_removing_can_be_undone(page, lab):
    lab.add_metadata(pd.DataFrame({"clip": ["*"], "group": ["drug"]}))
    assert edit(page, "group", "drug")["entry"] is None
    cleared = edit(page, "group", " ")["entry"]
    assert values(lab, "group") == [None, "drug"]
    removed = page.post("remove-metadata", name="group").value["entry"]
    assert page.get("metadata").value["columns"] == []
    for entry in (removed, cleared):
        assert page.post("undo-edit", subject="metadata", entry=entry).value
    assert values(lab, "group") == ["drug", "drug"]


def test_headings_and_spellings(page):
    assert "'Drug' and 'drug'" in edit(page, "group", "drug", "Drug")["notes"][0]
    for typed, name in (("GROUP", "group"), (" Px per cm", "px_per_cm"), ("file", "file"), ("dose, mg", "dose, mg")):
        assert page.get("metadata-column", name=typed).value == name
    assert [page.get("metadata-column", name=typed).status for typed in ("Clip", " ", "a=b")] == [400] * 3


def test_an_import_is_shown_before_it_is_stored(page, lab):
    edit(page, "group", "control", "drug")
    file = page.upload("animals.csv", b"File;Group;animal\nclip0;drug;007\nclip1.mkv;drug;\nday9.mp4;drug;009\n")
    preview = page.ask("preview-metadata", file=file)
    assert preview["changes"] == [["clip0.mkv", "group", "control", "drug"], ["clip0.mkv", "animal", "", "007"]]
    assert [preview[key] for key in ("added", "replaced", "same", "unmatched")] == [1, 1, 1, 1]
    assert preview["newColumns"] == ["animal"]
    assert values(lab, "group") == ["control", "drug"]
    assert page.post("import-metadata", file=file).value["entry"]
    assert values(lab, "animal") == ["007", None]


def test_an_error_calls_the_file_by_its_own_name(page):
    file = page.upload("animals.csv", b"clip,group\nclip0.mkv,a\nclip0.mkv,b\n")
    assert page.job("preview-metadata", file=file)["error"].startswith("animals.csv: line 3 contradicts line 2")


def test_the_backup_comes_back_as_it_was(page):
    edit(page, "animal", "007", "=A1")
    edit(page, "started", "2026-03-01 22:00:00")
    edit(page, "weight", "25.5", "30")
    preview = page.ask("preview-metadata", file=page.upload("backup.csv", page.download("export-metadata")))
    assert (preview["changes"], preview["same"]) == ([], 5)


def test_a_renamed_column_keeps_its_place_and_its_values_for_clips_to_come(page, lab, tmp_path):
    lab.add_metadata(pd.DataFrame({"clip": ["*"], "gruop": ["drug"], "sex": ["f"]}))
    edit(page, "gruop", "saline")
    for taken, reason in (("Sex", b"already a column"), ("px per cm", b"cannot be renamed"), ("clip", b"is not")):
        assert reason in page.post("rename-metadata", name="gruop", to=taken).content
    first = page.post("rename-metadata", name="gruop", to="Group").value
    second = page.post("rename-metadata", name="Group", to=" group ").value
    assert (list(lab.metadata()), values(lab, "group")) == (["clip", "group", "sex"], ["saline", "drug"])
    lab.ingest(write_video(tmp_path / "later.mkv", numbered(5)))
    assert lab.metadata().set_index("clip").loc["later.mkv"].to_dict() == {"group": "drug", "sex": "f"}

    for change in (second, first):
        assert page.post("undo-edit", subject="metadata", entry=change["entry"]).value
    assert (list(lab.metadata()), values(lab, "gruop")) == (["clip", "gruop", "sex"], ["saline", "drug"])
