"""One declaration gives a question its command, its checks, its picture and its place in the explorer."""

import io
import json

import pandas as pd
import pytest
from click.testing import CliRunner

from slowsight import SettingsError
from slowsight.api.base import StoreBase
from slowsight.api.options import COUNT, NAME, Option
from slowsight.api.questions.events import EventMethods
from slowsight.api.registry import Gives, HelpSection, question
from slowsight.cli import build_program
from slowsight.corpus.bouts import bout_table, bouts_of
from slowsight.corpus.ranges import FrameRange
from visitor import visiting


class ToyMethods(StoreBase):
    @question(
        "List how each range begins.",
        HelpSection.WHEN,
        Gives.LABELLED_BOUTS,
        Option("frames", COUNT, "The number of frames in an opening. Default: 5."),
    )
    def first_frames(self, *, frames=5, within=None, html=None, model=None):
        inquiry = self._inquiry(within, html, model)
        openings = [FrameRange(whole.clip, whole.start, whole.start + frames) for whole in inquiry.ranges]
        bouts = bouts_of(inquiry.corpus, [(opening, {"label": "opening"}) for opening in openings])
        return inquiry.bouts("openings", bout_table(bouts, ["label"]))

    @question(
        "Give a clip's length.", HelpSection.WHERE, Gives.RECORD, Option("clip", NAME, positional=True), computes=False
    )
    def length(self, clip):
        return {"frames": len(self.frames(clip))}


@pytest.fixture(autouse=True)
def toys(monkeypatch):
    for name in ("first_frames", "length"):
        monkeypatch.setattr(EventMethods, name, getattr(ToyMethods, name), raising=False)


@pytest.fixture
def command(lab, tmp_path):
    def run(*words, status=0):
        result = CliRunner().invoke(build_program(), [*map(str, words), "--store", str(tmp_path / "lab")])
        assert result.exit_code == status, result.output
        return result.stdout

    return run


def test_help_lists_it_in_its_section_with_its_flags():
    text = CliRunner().invoke(build_program(), ["--help"]).stdout
    assert text.index("Ask when") < text.index("List how each range begins.") < text.index("Ask where")
    text = CliRunner().invoke(build_program(), ["first-frames", "--help"]).stdout
    assert "The number of frames in an opening." in text
    assert "--workers" in text
    text = CliRunner().invoke(build_program(), ["length", "--help"]).stdout
    assert [flag for flag in ("--csv", "--save", "--every", "--within", "--workers") if flag in text] == []


def test_its_command_gives_every_form(command, tmp_path):
    asked = ("first-frames", "--frames", 10, "--within", "clip1.mkv")
    title, header, row = command(*asked).splitlines()
    assert (title, header.split()) == ("First frames:", ["clip", "start", "end", "label"])
    assert row.split() == ["clip1.mkv", "0:00.00", "0:00.40", "opening"]
    assert pd.read_csv(io.StringIO(command(*asked, "--csv"))).stop_frame.tolist() == [10]
    assert [bout["stop_frame"] for bout in json.loads(command("first-frames", "--json"))["bouts"]] == [5] * 4
    bins = json.loads(command(*asked, "--every", "2s", "--json"))
    assert [row["seconds"] for row in bins] == pytest.approx([0.4, 0])
    command(*asked, "--html", tmp_path / "page.html", "--save", tmp_path / "saved")
    assert "data:image" in (tmp_path / "page.html").read_text()
    assert len(list(tmp_path.glob("saved/*.mp4"))) == 1


def test_a_record_is_printed_too(command):
    assert command("length", "clip0.mkv").split()[-2:] == ["frames", "80"]
    assert json.loads(command("length", "clip0.mkv", "--json")) == {"frames": 80}
    command("length", status=2)


def test_its_arguments_are_checked_and_a_notebook_draws_it(lab):
    with pytest.raises(SettingsError, match="frames should be a whole number from 1 up"):
        lab.first_frames(frames=0)
    with pytest.raises(SettingsError, match="html should be a path"):
        lab.first_frames(html=3)
    assert "data:image" in lab.first_frames()._repr_html_()


def test_the_explorer_asks_it_and_exports_its_answer(lab):
    with visiting(lab) as page:
        kept = page.ask("first_frames", frames=7, scope={"clips": [page.clip("clip2.mkv")["id"]]})
        assert len(page.rows(kept)) == 1
        table = pd.read_csv(io.BytesIO(page.export(kept, "table")))
        assert table[["clip", "stop_frame"]].values.tolist() == [["clip2.mkv", 7]]
        assert "whole number" in page.job("first_frames", frames="many")["error"]


def test_the_page_can_name_no_file(lab, tmp_path):
    with visiting(lab) as page:
        assert "cannot give" in page.job("first_frames", html=str(tmp_path / "page.html"))["error"]
        assert [page.post(name).status for name in ("locate", "classify", "length")] == [404] * 3
    assert not (tmp_path / "page.html").exists()


def test_a_wrong_declaration_is_refused_at_once():
    with pytest.raises(TypeError, match="needs an Option for its parameter 'width'"):
        question("", HelpSection.WHEN, Gives.BOUTS)(lambda self, width=1: None)
    with pytest.raises(TypeError, match="has no such parameter"):
        question("", HelpSection.WHEN, Gives.BOUTS, Option("width", COUNT))(lambda self: None)


def test_a_question_about_frames_alone_needs_no_model(store, videos, tmp_path, monkeypatch):
    def whole(self, *, within=None, html=None):
        inquiry = self._inquiry(within, html, needs_model=False)
        return inquiry.bouts("clips", bout_table(bouts_of(inquiry.corpus, [(each, {}) for each in inquiry.ranges])))

    monkeypatch.setattr(EventMethods, "whole", whole, raising=False)
    store.ingest(videos, size=16)
    assert store.whole(within="clip1.mkv", html=tmp_path / "whole.html").end.tolist() == [3.2]
    assert "clip1.mkv" in (tmp_path / "whole.html").read_text()
