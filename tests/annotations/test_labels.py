"""Tables of labels in each form, and the frames that they come to."""

import datetime
import io
import json
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import slowsight
from footage import numbered, write_video
from slowsight import SettingsError
from slowsight.annotations.marks import mark_table
from slowsight.annotations.matching import match, read_marks
from slowsight.annotations.tables.reading import read_label_table
from slowsight.annotations.tables.row import LabelRow, RowSpan
from slowsight.annotations.tables.source import open_source
from slowsight.core.table_writing import write_csv
from slowsight.core.times import seconds, time_or_timecode
from slowsight.corpus.bouts import bout_table, bouts_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.output.rows import read_rows
from slowsight.store.storage import Storage

NO_FOOTAGE = Corpus(Storage("memory://no-footage"))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Clips of four seconds. Those of `pair` stand in for followed subjects, of which the first is lost for a while."""
    folder = tmp_path_factory.mktemp("labels")
    for name in ("day 1.mkv", "day2.mkv", "a/cam.mkv", "b/cam.mkv", "a/only.mkv", "take#2.mkv"):
        write_video(folder / "videos" / name, numbered(100))
    for name in ("thirty", "thinned"):
        write_video(folder / f"{name}.mkv", numbered(120), rate=30)
    store = slowsight.open(folder / "lab")
    store.ingest([folder / "videos", folder / "thirty.mkv"], size=16)
    store.ingest(folder / "thinned.mkv", fps=10)
    store.ingest({"007": numbered(100)}, fps=25)
    store.ingest({"untimed": numbered(100)})
    pair = write_video(folder / "pair.mkv", numbered(100))
    store.ingest(pair, regions={"0": [0, 0, 32, 16], "1": [0, 16, 32, 16]})
    corpus = Corpus(store._existing())
    corpus.names.one("pair.mkv:0").reading.root.update(subject="Male", missing=[[10, 20]])
    corpus.names.one("pair.mkv:1").reading.root.update(subject="1st female")
    return corpus


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        if isinstance(content, pd.DataFrame):
            return content
        (tmp_path / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "labels.csv"

    return saved


@pytest.fixture
def read(saved):
    return lambda content, **options: rows_in(saved(content), **options)


@pytest.fixture
def marks(saved, corpus):
    return lambda content: read_marks(corpus, saved(content))


@pytest.fixture
def frames(marks, corpus):
    def frames(content):
        ranges = match(corpus, marks(content).marks, 0).ranges
        return [(at.clip.name, at.start, at.stop, label) for at, label in ranges]

    return frames


def rows_in(given, **options):
    return [row for row in read_label_table(NO_FOOTAGE, open_source(given, "labels"), **options).rows if row.label]


def tabs(*lines):
    return "\n".join(lines).replace("¦", "\t")


@pytest.mark.parametrize(
    "content",
    [
        "clip,label,start,end\nété.mp4,a b,1.5,62\nb.mp4,c,,\n",
        "\ufeffCLIP;Label;Start (s);End (s)\r\n;;;\r\nété.mp4;a b;1,5;01:02\r\n\r\nb.mp4;c;;\r\n;;;\r\n",
        "sep=;\nLabel ; Clip;end;start;remark\n a b ; été.mp4;0:01:02;00:01.5;x\nc;b.mp4\n;unlabelled.mp4\n".encode(
            "cp1252"
        ),
        "My labels\n\nclip\tlabel\tstart\tend\ne\u0301te\u0301.mp4\ta b\t1.5\t62\nb.mp4\tc\n".encode("utf-16"),
        '"clip","label","start","end",,\r"été.mp4","a b","1,5","62",,\r"b.mp4","c","","",,',
        "Video,Behaviour,start_ms,end_ms\nété.mp4,a b,1500,62000\nb.mp4,c,,",
        "file,class,time,start,end,end_frame,offset\nété.mp4,a b,noon,1.5,62,9,9\nb.mp4,c",
        pd.DataFrame({"label": ["a b", "c"], "start": [1.5, None], "end": [pd.Timedelta("62s"), pd.NaT]})
        .set_axis(["été.mp4", "b.mp4"])
        .rename_axis("clip"),
    ],
)
def test_tables_as_people_save_them(content, read):
    rows = read(content)
    assert rows == [LabelRow(rows[0].line, "été.mp4", "a b", RowSpan(1.5, 62)), LabelRow(rows[1].line, "b.mp4", "c")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "label",
    [
        "é",
        "Käfig",
        "à côté",
        "mâle",
        "größe",
        "femelle à gauche",
        "naïve",
        "maître",
        "niño’s",
        "Œuf – 5 €",
        "µ",
        "ÉTÉ",
        "straße",
        "€",
        "não",
    ],
)
def test_accents_need_no_flag(label, encoding, read):
    assert read(f"clip,label\na.mp4,{label}\n".encode(encoding))[0].label == label


def test_utf_8_is_never_taken_for_windows_1252(read):
    assert [row.label for row in read("clip,label\nd0.mp4,бег\nd1.mp4,x\n")] == ["бег", "x"]


@pytest.mark.parametrize(("encoding", "label"), [("cp1251", "бег"), ("mac-roman", "été"), ("utf-8-sig", "ÿ")])
def test_other_encodings_are_named(encoding, label, read):
    assert read(f"clip,label\na,{label}".encode(encoding), encoding=encoding)[0].label == label


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        (',"1,200","1,200.5"', (1200, 1200.5)),
        (',12.5,"1,200"', (12.5, 1200)),
        (',"0,900","1,200"', (0.9, 1.2)),
        (";1,200;3,400", (1.2, 3.4)),
        (";1.200;3.400", (1.2, 3.4)),
        (";1.200;1.200,5", (1200, 1200.5)),
        (";1 200;1'200.5 s", (1200, 1200.5)),
        (',"0:01,200",1.300e1', (1.2, 13)),
    ],
)
def test_commas_that_the_file_makes_plain(cells, times, read):
    (row,) = read("clip,label,start,end\na,b".replace(",", cells[0]) + cells)
    assert row.times == RowSpan(*times)


def test_times_on_their_own():
    assert [seconds(text) for text in ("12,5", "0,200", "1.200", "1,200.5", "1,2,3")] == [12.5, 0.2, 1.2, 1200.5, None]
    with pytest.raises(SettingsError, match=r"1\.2 or 1200"):
        seconds("1,200")
    codes = ("00:00:59;29", "00:01:00;02", "00:10:00;00", "01:00:00;00", "00:01:00:02")
    assert [time_or_timecode(code).frame(30) for code in codes] == [1799, 1800, 17982, 107892, 1802]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("t\t\t1.0\t2.0\tday2.eaf", "no header"),
        ("a.mp4,cat\n", "no header"),
        ("a.mp4\t0.5\t1.5\tcat\n", "no header"),
        (b"PK\x03\x04 cut short", "cannot be opened as an .xlsx"),
        (b"clip,label\na,b\x00\n", "--encoding"),
        ("clip,label,start,end\na,b,soon,2\n", "line 2: start is 'soon'"),
        ("clip,label,start,end\n\na,b,3,2\n", "line 3: the range ends"),
        ("clip,label,start,end\na,b,1,5,2\n", "more cells on line 2 than in its header"),
        ('clip,label,start,end\na,b,0,900\na,c,900,"1,200"\n', "line 3: end '1,200' could be 1.2 or 1200"),
        ('clip,label,start,end\na,b,0.5,"1,5"\na,c,2,"2,200"\n', "line 3: end '2,200' could be"),
        ("clip,label,start_min,end_min\na,b,1,5\n", "'start_min' is not understood"),
        ("clip,label,start_frame,end\na,b,1,5\n", "'start_frame' is not understood"),
        ("clip,label,frame\na,b,1.5\n", "line 2: frame is '1.5'"),
        ("clip,label\nday2@1:00-later,b\n", "Line 2 of the labels: .* is not a range"),
        ("clip,label\nday2#9-3,b\n", "Line 2 of the labels: the range ends before"),
        ("label,start,end\nb,1,2\n", "name no clip, and the store has 11 recordings"),
        ("clip,label,time\nday2,b,00:00:01:27\n", "00:00:01:27 is not a timecode at 25"),
        ("clip,label,time\nday2,b,00:00:01;02\n", "not a timecode at 25"),
        ("clip,label,time\nuntimed,b,00:00:01:02\n", "no frame rate"),
        ("clip,label,time\nthinned,b,00:00:01:02\n", "Line 2 .* stored with fps"),
        ("clip,label,frame\nthinned,b,12\n", "stored with fps"),
        ("Time,Media file path,Behavior,Status\n1,day2,b,START\n", "line 2: 'b' starts, but never stops"),
        ("Time,Media file path,Behavior,Status\n1,day2,b,STOP\n", "line 2: 'b' stops, but has not started"),
        ('"#file:///day2.mkv -- offset: 500"\nt\t\t0.0\t1.0\tb', "line 1: the media has an offset of 500 ms"),
    ],
)
def test_bad_labels(content, words, frames):
    with pytest.raises(SettingsError, match=words):
        frames(content)


@pytest.mark.parametrize(
    ("titles", "cells", "span"),
    [
        ("start,end", "day2,1,2", (25, 50)),
        ("start,duration", "day2,0:01,1", (25, 50)),
        ("start,end,start_frame,stop_frame", "day2,1,1.96,25,50", (25, 50)),
        ("start,end,start_frame,stop_frame", "day2,1,2,,", (25, 50)),
        ("First frame,Last frame", "day2,25,49", (25, 50)),
        ("start_frame,end_frame", 'day2,25.0,"1,000"', (25, 100)),
        ("start_frame,n_frames", "007,25,25", (25, 50)),
        ("frame", "untimed,25", (25, 26)),
        ("time", "day2,1.039", (25, 26)),
        ("time", "day2,3.99", (99, 100)),
        ("time", "day2,morning", (0, 100)),
        ("duration", "day2,2", (0, 100)),
        ("start,end", "day2,1.01,1.02", (25, 26)),
        ("start,end", "day2,1,1", (25, 26)),
        ("time,status", "day2,1,start\nb,day2,2,stop", (25, 50)),
        ("Start （s）,End", "day2,１．０,2", (25, 50)),
        ("note", "day2.mkv@0:01-0:02,", (25, 50)),
        ("note", "take#2#25-50,", (25, 50)),
        ("note", "take#2,", (0, 100)),
        ("note", "thinned#25,", (25, 26)),
        ("In,Out", "day2,00:00:01:05,00:00:02:00", (30, 50)),
        ("start,end", "thirty,00:00:01:01,00:00:03:29", (31, 119)),
        ("start,duration", "thirty,00:00:03;28,00:00:00;01", (118, 119)),
        ("timecode", "thirty,00:00:03:28", (118, 119)),
        ("start,end,FPS", "untimed,00:00:01:05,00:00:02:00,24", (29, 48)),
        ("start,end,FPS", "thinned,00:00:01:00,00:00:02:01,30", (10, 21)),
        ("start_frame,end_frame,FPS", "thinned,30,60,30", (10, 21)),
        ("frame,FPS", "thinned,32,30", (10, 11)),
        ("start_frame,stop_frame", "thinned,10,20", (10, 20)),
        ("frame,time", "thinned,11,1.1", (11, 12)),
    ],
)
def test_ways_to_say_when(titles, cells, span, frames):
    assert [found[1:3] for found in frames(f"label,clip,{titles}\nb,{cells}")] == [span]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        *((each, "day 1.mkv") for each in ("day 1", "DAY 1.MKV", "day 1.eaf", "day 1.mp4.boris", "day%201.mkv")),
        *((each, "day 1.mkv") for each in (r"C:\Films\day 1.avi", "/mnt/x/day 1.mkv", "file:///C:/x/day%201.mkv")),
        (r"D:\B\cam.eaf", "b/cam.mkv"),
        (r"D:\elsewhere\only.mkv", "a/only.mkv"),
        ("'007", "007"),
        (r"C:\x\pair:1", "pair.mkv:1"),
        *((each, None) for each in ("cam", "/mnt/cam.mkv", "b/only.mkv", "day2.old", "day", "pair", "")),
    ],
)
def test_names_from_elsewhere(written, name, frames):
    found = frames(f"clip,label\n{written},b\nuntimed,c")
    assert [each[0] for each in found[:-1]] == ([name] if name else [])


def test_loose_names_stay_safe(frames, corpus):
    with pytest.raises(SettingsError, match="No row of the table names stored frames"):
        frames("clip,label\nC:/mouse1/day2.mkv,a\nC:/mouse2/day2.mkv,b")
    assert frames("clip,label\nC:/a/only.mkv,a\nC:/c/only.mkv,b") == [("a/only.mkv", 0, 100, "a")]
    with pytest.raises(SettingsError, match="no clip"):
        corpus.names.one("day2")


def test_subjects_pick_their_clips(frames):
    rows = "pair,a,male,0,1\npair,b,1,0,1\npair,c,nobody,2,3\npair,d,0,0.4,0.8\npair:1,e,male,2,3\nday2,f,male,0,1"
    assert frames(f"clip,label,subject,start,end\n{rows}") == [
        ("day2.mkv", 0, 25, "f"),
        ("pair.mkv:0", 0, 10, "a"),
        ("pair.mkv:0", 20, 25, "a"),
        ("pair.mkv:1", 0, 25, "b"),
        ("pair.mkv:1", 50, 75, "e"),
    ]


def test_one_recording_needs_no_name(store, saved):
    store.ingest({"arena": numbered(20)}, size=16, regions={"left": [0, 0, 32, 16], "right": [0, 16, 32, 16]})
    found = read_marks(Corpus(store._existing()), saved("label,subject,frame\na,Right,3\nb,,4"))
    assert [(mark.frames.clip.name, mark.frames.start) for mark in found.marks] == [("arena:right", 3)]
    assert "several clips" in found.unmatched[0]["reason"]


def test_overlaps(corpus, marks):
    spans = [("Walk", 0, 10), ("walk", 5, 20), ("WALK", 20, 40), ("sniff", 30, 50), ("rear", 35, 38)]
    table = marks("clip,label\n" + "".join(f"day2#{a}-{b},{label}\n" for label, a, b in spans))
    found = match(corpus, table.marks)
    assert [(at.start, at.stop, x) for at, x in found.ranges] == [(0, 30, "Walk"), (40, 50, "sniff")]
    assert [(at.start, at.stop, labels) for at, labels in found.contested] == [
        (30, 35, ("sniff", "Walk")),
        (35, 38, ("rear", "sniff", "Walk")),
        (38, 40, ("sniff", "Walk")),
    ]


def test_many_rows_read_times_once_and_warn_little(corpus, saved, monkeypatch, caplog):
    corpus = Corpus(corpus.storage)
    reads, times = [], corpus.times
    monkeypatch.setattr(corpus, "times", lambda frames: reads.append(frames) or times(frames))
    found = read_marks(corpus, saved("clip,label,time\n" + "".join(f"day2,{n % 2},{n / 25}\n" for n in range(1000))))
    assert (len(found.marks), len(found.unmatched), len(reads), len(caplog.records)) == (100, 900, 1, 11)


@pytest.mark.parametrize(
    ("more", "labels"),
    [
        ({"label": ["-x", "", "01"], "state": 5}, ["-x", None, "01"]),
        ({"state": [0, -1, 2]}, ["0", None, "2"]),
        ({"group": pd.array([0, None, -1])}, ["0", None, "-1"]),
        ({"query": ["=a", "'tis", "day2@1"], "frame": 3, "time": 0.1}, ["=a", "'tis", "day2@1"]),
        ({"score": 1.0, "rarity": 0.5}, ["event"] * 3),
    ],
)
@pytest.mark.parametrize("early", [0, 1], ids=["today", "release 0.2.0"])
def test_bouts_read_back(more, labels, early, frames):
    first, stop = np.array([0, 2, 51]), np.array([1, 50, 100])
    bouts = {"clip": "007", "start": first / 25, "end": (stop - early) / 25, "start_frame": first, "stop_frame": stop}
    table = pd.DataFrame(bouts | more)
    text = io.StringIO()
    write_csv(table, text)
    expected = [("007", *each) for each in zip(first, stop, labels, strict=True) if each[2]]
    assert frames(table) == frames(text.getvalue()) == expected


def test_workbooks(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for name, times in (
        ("cells", [datetime.time(0, 1, 4, 500_000), datetime.timedelta(hours=25)]),
        ("mixed", [1.234, "2,5"]),
        ("typed", [datetime.time(1, 4), datetime.time(1, 5)]),
    ):
        (sheet := book.create_sheet(name)).append(["clip", "label", "start", "end"])
        sheet.append([name, 1, *times])
    sheet["C2"].number_format = "h:mm"
    book.save(path := tmp_path / "labels.xlsx")
    spans = [("cells", 64.5, 90_000), ("mixed", 1.234, 2.5), ("typed", 64, 3900)]
    assert [(row.clip, row.label, row.times) for row in rows_in(path)] == [(x, "1", RowSpan(*y)) for x, *y in spans]
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(SettingsError, match=r"pip install \".\[excel\]\""):
        rows_in(path)


PLAYED = "Media file¦player #1:C:/v/day 1.mkv;C:/v/day2.mkv|player #2:C:/v/side.mkv¦-2.0¦4.000;4.000|8.000¦25;25|25"
OBSERVATION = "Observation id¦Observation type¦Source¦Time offset (s)¦Media duration (s)¦FPS"
OLD_AGGREGATED = "Observation id,Media file,Total length,Subject,Behavior,Modifiers,Behavior type,Start (s),Stop (s)"
BORIS = {
    "aggregated": tabs(
        f"{OBSERVATION}¦Behavior¦Modifier #1¦Behavior type¦Start (s)¦Stop (s)¦Duration (s)¦Media file name",
        f"o¦{PLAYED}¦walk¦fast¦STATE¦-1.000¦3.000¦4.000¦Not found",
        f"o¦{PLAYED}¦jump¦¦POINT¦4.010¦4.010¦NA¦C:/v/day2.mkv",
    ),
    "tabular": tabs(
        f"{OBSERVATION}¦Subject¦Behavior¦Modifier #1¦Behavior type¦Time¦Media file name¦Image index",
        f"o¦{PLAYED}¦m¦walk¦fast¦START¦-1.000¦Not found¦25",
        f"o¦{PLAYED}¦m¦walk¦slow¦START¦0.000¦C:/v/day 1.mkv¦50",
        f"o¦{PLAYED}¦m¦walk¦slow¦STOP¦1.000¦C:/v/day 1.mkv¦75",
        f"o¦{PLAYED}¦m¦walk¦fast¦STOP¦3.000¦C:/v/day 1.mkv¦125",
        f"o¦{PLAYED}¦m¦jump¦¦POINT¦4.010¦C:/v/day2.mkv¦150",
    ),
    "old aggregated": f"{OLD_AGGREGATED}\no,day2.mkv,8,m,jump,,POINT,6.01,6.01\no,day 1.mkv,8,m,walk,,STATE,1,5",
    "old tabular": tabs(
        *("Observation id¦o", "", "Media file(s)", "Player #1¦day 1.mkv", "Player #1¦day2.mkv", "Player #2¦side.mkv"),
        *("Time offset (s)¦10.0", "independent variables", "variable¦value", *(f"v{n}¦{n}" for n in range(30))),
        "Time¦Media file path¦Total length¦FPS¦Subject¦Behavior¦Behavioral category¦Comment¦Status",
        "11.000¦day 1.mkv¦8.000¦25.0¦m¦walk¦¦¦START",
        "15.000¦day2.mkv¦8.000¦25.0¦m¦walk¦¦¦STOP",
        "16.010¦day2.mkv¦8.000¦25.0¦m¦jump¦¦¦POINT",
    ),
}


@pytest.mark.parametrize("layout", BORIS)
def test_boris(layout, frames):
    expected = [("day 1.mkv", 25, 100, "walk"), ("day2.mkv", 0, 25, "walk"), ("day2.mkv", 50, 51, "jump")]
    assert frames(BORIS[layout]) == expected


def test_boris_files_of_unknown_length(frames):
    with pytest.raises(SettingsError, match="run on through several files"):
        frames(BORIS["old aggregated"].replace(",8,", ",12,"))


@pytest.mark.parametrize(
    "content",
    [
        "t¦¦00:00:01.000¦00:00:02.000¦7¦day2.eaf\nt¦¦00:00:02.000¦00:00:03.000¦¦day2.eaf",
        "t¦1¦00:00:01.000¦1.0¦00:00:02.000¦2.0¦00:00:01.000¦1.0¦7¦meaning¦day2.eaf¦C:\\x\\day2.eaf",
        "t¦1000¦2000¦1000¦7¦day2.eaf",
        "t¦P¦1000¦2000¦7¦day2.eaf",
        "\nday2.eaf\n1.0¦2.0¦7",
        '"#file:///v/day2.mkv -- offset: 0"\n"#file:///v/x.wav -- offset: 40"\n\nt¦¦00:00:01:00¦00:00:02:00¦7',
        '"t","",1.0,2.0,1.0,"7","day2.eaf"',
        "Begin Time - msec¦End Time - msec¦Duration - msec¦a¦b¦File¦File Path\n1000¦2000¦1000¦¦7¦day2.eaf¦/day2.eaf",
        "End Time - msec¦Begin Time - msec¦a¦File\n2000¦1000¦7¦day2.eaf",
        'Begin Time - PAL¦Duration - PAL¦one\n\n"#day2.eaf"\n00:00:01:00¦00:00:01:00¦7',
        '"#file:///day2.mkv -- offset: 0"\nTemps de départ - ss.msec¦temps de fin - ss.msec¦un\n1.0¦2.0¦7',
    ],
)
def test_elan(content, frames):
    assert frames(tabs(content)) == [("day2.mkv", 25, 50, "7")]


def test_one_table_in_every_layout(data, store):
    store.ingest(data / "labels" / "footage", size=16)
    corpus, tables = Corpus(store._existing()), sorted((data / "labels").glob("*.*"))
    plain = match(corpus, read_marks(corpus, pd.read_csv(data / "labels" / "plain.csv")).marks)
    assert [(at.start, at.stop, label) for at, label in plain.ranges] == [(0, 57, "rest"), (60, 117, "walk")] * 2
    assert [path.name for path in tables if match(corpus, read_marks(corpus, path).marks) != plain] == []


def spans_of(table):
    return [(mark.frames.clip.name, mark.subject, mark.label, mark.start, mark.end) for mark in table.marks]


def looked_at(table):
    return [(frames.clip.name, frames.start, frames.stop) for frames in table.looked_at]


def test_marks_keep_their_own_times_and_subjects(marks):
    table = marks(
        "clip,label,subject,start,end\n"
        "thinned,groom,Male,0.53,1.27\nthinned,groom,female,1,2\nthinned,Groom,MALE,1.27,1.5\n"
        "pair,groom,male,1,9\npair:1,groom,pup,1,2"
    )
    assert spans_of(table) == [
        ("pair.mkv:0", "", "groom", 1, pytest.approx(4)),
        ("pair.mkv:1", "pup", "groom", 1, 2),
        ("thinned.mkv", "Male", "groom", 0.53, 1.5),
        ("thinned.mkv", "female", "groom", 1, 2),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("clip,label,start,end\nday2,a,1,2\nuntimed,,,\nTotal,,soon,", [("day2.mkv", 0, 100), ("untimed", 0, 100)]),
        ("clip,label\npair,", [("pair.mkv:0", 0, 100), ("pair.mkv:1", 0, 100)]),
        ("clip,label,start,end,confidence\nday2,a,1,2,high", [("day2.mkv", 0, 100)]),
        ("clip,start,end,state\nday2,1,2,0\nday2,2,3,-1\n007,0,1,1", [("007", 0, 25), ("day2.mkv", 25, 75)]),
        (
            'clip,start,end,rarity,within\nday2,1,2,1,"[""day2.mkv@0-3"", ""007""]"',
            [("007", 0, 100), ("day2.mkv", 0, 75)],
        ),
    ],
)
def test_the_footage_that_a_table_speaks_for(content, expected, marks):
    assert looked_at(marks(content)) == expected


def test_events_speak_for_every_clip(marks, corpus):
    assert len(marks("clip,start,end,start_frame,stop_frame,rarity\n").looked_at) == len(corpus.clips)


BOUTS = "clip,label,start,end,start_frame,stop_frame\n"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (BOUTS + "day2,a,1,2.12,25,50", "Line 2 .* end is 2.12, but stop_frame is 50, which is at 2 s .* delete"),
        (BOUTS + "day2,a,1,1.88,25,50", "end is 1.88, but stop_frame is 50"),
        (BOUTS + "thirty,a,2,4,60,117", "end is 4, but stop_frame is 117"),
        (BOUTS + "day2,a,0.96,2,25,50", "start is 0.96, but start_frame is 25"),
        (BOUTS + "day2,a,2,,25,50", "start is 2, but start_frame is 25"),
        (BOUTS + "day2,a,0,0.4,0,10\nday2,a,1,1.96,25,50", "Line 3 .* end is 1.96, which is a frame before"),
        (BOUTS + "thinned,a,2,3.9,60,117", "start is 2, but start_frame is 60, which is past the end"),
        (BOUTS + "007,a,2.5,5,25,50", "start is 2.5, but start_frame is 25"),
        ("clip,label,start,end,first_frame,last_frame\nday2,a,1,3,25,49", "end is 3, but the last frame is 49"),
        ("clip,label,frame,time\nday2,a,25,2", "time is 2, but frame is 25, which is at 1 s"),
        ("clip,label,start,end\nday2,a,3,\nday2,b,1,2", "line 2: start is 3, but the row has no end"),
        ("clip,label,start,end\nday2,a,,3", "line 2: end is 3, but the row has no start"),
        ("clip,label,onset\nday2,a,3", "line 2: onset is 3, but the row has no end"),
        ("Observation id,Behavior,Start (s),Stop (s)\nday2,a,3,", "line 2: 'a' has a start, but no stop"),
        ("clip,start,end,label,seconds,bouts,mean_length\nday2,0,4,a,0,0,", "this is a summary"),
    ],
)
def test_rows_that_could_mean_two_things(content, words, marks, saved, corpus):
    with pytest.raises(SettingsError, match=words):
        marks(content)
    exact = content.replace("day2,", "day2.mkv,").replace("thirty", "thirty.mkv").replace("thinned", "thinned.mkv")
    with pytest.raises(SettingsError, match=words.replace("Line ", "[Ll]ine ").replace(" .* end", ".* end")):
        read_rows(corpus, saved(exact))


@pytest.mark.parametrize("decimals", [2, 3, 9])
@pytest.mark.parametrize("early", [0, 1], ids=["today", "release 0.2.0"])
def test_rounded_times_agree_with_their_frames(decimals, early, marks, corpus):
    first = np.arange(0, 115, 5)
    stop = first + 1 + first % 3
    times = {"start": first / 30, "end": (stop - early) / 30}
    table = pd.DataFrame({"clip": "thirty", **times, "start_frame": first, "stop_frame": stop}).round(decimals)
    found = marks(table.to_csv()).marks
    assert [(mark.frames.start, mark.frames.stop) for mark in found] == list(zip(first, stop, strict=True))
    np.testing.assert_allclose([mark.end for mark in found], stop / 30, atol=0.005)


def test_bouts_survive_round_trips(corpus, saved):
    labels = ["=x", "'=x", "''=x", "'tis", "'", "007", "'007", "-1", "a,b", 'say "a"', "NA", "1e3", "бег"]
    ends = 0.27 + np.arange(len(labels)) * 0.3
    given = pd.DataFrame({"clip": "thirty", "subject": "'-m", "label": labels, "start": ends - 0.16, "end": ends})
    first = table = mark_table(read_marks(corpus, given).marks)
    assert (list(first.label), list(first.end)) == (labels, list(ends))
    for _ in range(3):
        write_csv(table, text := io.StringIO())
        table = mark_table(read_marks(corpus, saved(text.getvalue())).marks)
        pd.testing.assert_frame_equal(table, first, check_exact=True)
    assert [row.cells["label"] for row in read_rows(corpus, saved(text.getvalue()))] == labels


def test_our_own_bouts_skip_the_reader_of_files(corpus, marks, monkeypatch):
    clip = corpus.clip("pair.mkv:0")
    states = [(0, 10, 0), (10, 20, -1), (20, 60, 1), (60, 70, 1)]
    bouts = bouts_of(corpus, [(FrameRange(clip, start, stop), {"state": state}) for start, stop, state in states])
    table = bout_table(bouts, ["state"])
    from_file = marks(table.to_csv(index=False))
    assert (len(from_file.marks), looked_at(from_file)) == (2, [("pair.mkv:0", 0, 70)])
    with pytest.raises(SettingsError, match="but stop_frame is 10"):
        read_marks(corpus, table.assign(end=table.end + 0.2))
    monkeypatch.delattr("slowsight.annotations.matching.read_label_table")
    assert read_marks(corpus, table) == from_file


def test_a_lone_surrogate_is_refused(marks):
    with pytest.raises(SettingsError, match=r"line 2: .* not valid Unicode"):
        marks(pd.DataFrame({"clip": ["day2"], "label": pd.Series(["\ud800"], dtype=object)}))


def test_a_backup_keeps_some_rows_apart(marks):
    table = marks("clip;start;end;label;kept_apart;footage\nday2;1;2;a;;\ngone.mp4;0,5;9;'=b;removed;'12")
    assert (spans_of(table), table.unmatched) == ([("day2.mkv", "", "a", 1, 2)], [])
    cells = {"clip": "gone.mp4", "start": "0.5", "end": "9", "label": "=b", "kept_apart": "removed", "footage": "12"}
    assert table.apart == [cells]


def test_a_detected_code_page_is_named(marks, caplog):
    table = marks("clip,label\nday2,ходьба\n007,груминг\n".encode("cp1251"))
    assert {mark.label for mark in table.marks} == {"ходьба", "груминг"}
    assert "read as cp1251" in caplog.text


def test_annotation_ids_are_not_labels(frames):
    tiers = '"#day2.eaf"\nBegin Time - ss.msec¦End Time - ss.msec¦Gait\n1.0¦2.0¦walk [a1]\n3.0¦3.4¦walk [a12]'
    rows = "Gait¦¦1.0¦2.0¦walk [a1]¦day2.eaf\nGait¦¦3.0¦3.4¦walk [a12]¦day2.eaf"
    assert frames(tabs(tiers)) == frames(tabs(rows)) == [("day2.mkv", 25, 50, "walk"), ("day2.mkv", 75, 85, "walk")]


def project(**observations):
    kinds = {"walk": "State event", "jump": "Point event"}
    behaviors = {str(number): {"code": code, "type": kind} for number, (code, kind) in enumerate(kinds.items())}
    return json.dumps({"behaviors_conf": behaviors, "observations": observations})


def events(*rows):
    return [[time, subject, behavior, "", ""] for time, subject, behavior in rows]


def test_boris_project(marks):
    in_turn = {
        "file": {"1": ["C:/v/day 1.mkv", "C:/v/day2.mkv"], "2": ["thirty.mkv"]},
        "time offset": 10,
        "media_info": {"length": {"C:/v/day 1.mkv": 4, "C:/v/day2.mkv": 4}},
        "events": events((11, "m", "walk"), (12, "f", "walk"), (13, "f", "walk"), (15, "m", "walk"), (16, "", "jump")),
    }
    second_player = {
        "file": {"1": ["elsewhere.mp4"], "2": ["thinned.mkv"]},
        "media_info": {"offset": {"1": 0, "2": 20}},
        "events": events((21, "", "walk"), (22, "", "walk")),
    }
    dated = {
        "file": {"1": ["take#2.mkv"]},
        "media_creation_date_as_offset": True,
        "media_info": {"media_creation_time": {"take#2.mkv": 1_700_000_000}},
        "events": events((1_700_000_001.1, "", "walk"), (1_700_000_002, "", "walk")),
    }
    unpaired = {"type": "LIVE", "file": [], "events": events((1, "", "walk"))}
    table = marks(project(a=in_turn, b=second_player, c=dated, d=unpaired, quiet={"file": {"1": ["a/only.mkv"]}}))
    assert spans_of(table) == [
        ("day 1.mkv", "f", "walk", 2, 3),
        ("day 1.mkv", "m", "walk", 1, pytest.approx(4)),
        ("day2.mkv", "", "jump", 2, 2.04),
        ("day2.mkv", "m", "walk", 0, 1),
        ("take#2.mkv", "", "walk", 1.1, 2),
        ("thinned.mkv", "", "walk", 1, 2),
    ]
    assert ("a/only.mkv", 0, 100) in looked_at(table)
    assert [row["clip"] for row in table.unmatched] == ["d"]


def document(tiers, media='<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/v/day2.mkv" MIME_TYPE="video/*"/>', prologue=""):
    times = ['TIME_VALUE="1000"', "", 'TIME_VALUE="2000"']
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="ts{number}" {time}/>' for number, time in enumerate(times, 1))
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>{prologue}<ANNOTATION_DOCUMENT VERSION="3.0" '
        'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="EAFv3.0.xsd">'
        f"<HEADER>{media}</HEADER><TIME_ORDER>{slots}</TIME_ORDER>{tiers}</ANNOTATION_DOCUMENT>"
    )


def tier(name, *annotations, more=""):
    """Each annotation is its id, its label, and either its two time slots or its parent."""
    parts = []
    for key, label, *refers in annotations:
        kind = "ALIGNABLE" if len(refers) == 2 else "REF"
        names = ["TIME_SLOT_REF1", "TIME_SLOT_REF2"] if len(refers) == 2 else ["ANNOTATION_REF"]
        links = " ".join(f'{each}="{value}"' for each, value in zip(names, refers, strict=True))
        value = f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE>"
        parts.append(
            f'<ANNOTATION><{kind}_ANNOTATION ANNOTATION_ID="{key}" {links}>{value}</{kind}_ANNOTATION></ANNOTATION>'
        )
    return f'<TIER TIER_ID="{name}" {more}>{"".join(parts)}</TIER>'


def test_elan_document(marks):
    media = (
        '<MEDIA_DESCRIPTOR MEDIA_URL="file:///day2.wav" MIME_TYPE="audio/x-wav" TIME_ORIGIN="40"/>'
        '<MEDIA_DESCRIPTOR MEDIA_URL="file:///elsewhere.mp4" MIME_TYPE="video/mp4"/>'
        '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/v/day%201.mkv" MIME_TYPE="video/*" TIME_ORIGIN="500"/>'
    )
    tiers = [
        tier("gait", ("a1", "walk", "ts1", "ts3"), more='PARTICIPANT="mâle"'),
        tier("steps", ("a2", "left", "ts1", "ts2"), ("a3", "", "ts2", "ts3"), more='PARENT_REF="gait"'),
        tier("toes", ("a4", "up", "a3"), ("a5", "down", "a3"), more='PARENT_REF="steps"'),
    ]
    assert spans_of(marks(document("".join(tiers), media))) == [
        ("day 1.mkv", "mâle", "walk", 1.5, 2.5),
        ("day 1.mkv", "steps", "left", 1.5, 2),
        ("day 1.mkv", "toes", "down", 2.25, 2.5),
        ("day 1.mkv", "toes", "up", 2, 2.25),
    ]
    assert looked_at(marks(document(""))) == [("day2.mkv", 0, 100)]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (project(day2={"events": events((1, "", "walk"))}), "Event 1 in observation 'day2' .* never stops"),
        (project(day2={"events": events((1, "", "fly"))}), "'fly' is not in the ethogram"),
        (project(day2={"type": "IMAGES"}), "made on images"),
        (project(day2={"events": [["soon"]]}), "not a project as BORIS saves it"),
        (project()[:-5], "is damaged"),
        ('{"observations":' * 100_000, "is damaged"),
        (document("")[:-5], "is damaged"),
        (document(tier("t", ("a1", "x", "a2"), ("a2", "y", "a1"))), "is damaged"),
        (document(tier("t", ("a1", "&b;", "ts1", "ts3")), prologue='<!DOCTYPE a [<!ENTITY b "c">]>'), "has a DOCTYPE"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_projects_and_documents(content, words, marks):
    with pytest.raises(SettingsError, match=words):
        marks(content)


def test_files_from_boris_itself(data, store):
    folder = data / "troubles" / "real_boris"
    store.ingest(sorted(folder.glob("*.mp4")), size=16)
    corpus = Corpus(store._existing())
    exported = read_marks(corpus, folder / "test_export_aggregated_events_test_full_1.tsv")
    states = [mark for mark in exported.marks if mark.label == "s" and "360" in mark.frames.clip.name]
    assert (len(states), sum(mark.end - mark.start for mark in states)) == (7, pytest.approx(68.1))
    assert set(spans_of(exported)) <= set(spans_of(read_marks(corpus, folder / "test.boris")))


@pytest.mark.parametrize(
    "titles", ["time_start,time_end", "TimeStart,TimeEnd", "t_start,t_end", "Bout start,Bout end", "Begin,Finish"]
)
def test_other_titles_for_start_and_end(titles, frames):
    assert frames(f"clip,label,{titles}\nday2,a,1,2") == [("day2.mkv", 25, 50, "a")]


@pytest.mark.parametrize(
    "content",
    [
        "clip,label,onset_frame,offset_frame\nday2,a,10,20",
        "clip,label,EventStart,EventEnd\nday2,a,1,2",
        "clip,label,timestamp\nday2,a,1.5",
        "clip,label,von,bis\nday2,a,1,2\nday2,b,2,3",
        "clip,label,time\nday2,a,0m1s\nday2,b,0m3s",
    ],
)
def test_times_under_unknown_titles_do_not_label_whole_clips(content, marks):
    with pytest.raises(SettingsError, match=r"line 1: the column .* is not understood"):
        marks(content)


def test_whole_clips_may_have_other_numbers(frames):
    table = (
        "id,clip,label,age,weight,time\n1,day2,a,3,20,2024-01-05\n2,day2,a,3,20,2024-01-05\n3,only,b,4,21,2024-01-06"
    )
    assert frames(table) == [("a/only.mkv", 0, 100, "b"), ("day2.mkv", 0, 100, "a")]


def test_a_row_of_moments_never_labels_its_whole_clip(frames):
    assert frames("clip,label,start,end,time\nday2,a,1,2,\nday2,b,,,3") == [
        ("day2.mkv", 25, 50, "a"),
        ("day2.mkv", 75, 76, "b"),
    ]
    with pytest.raises(SettingsError, match="line 3: time is empty"):
        frames("clip,label,time\nday2,a,1\nday2,b,")


@pytest.mark.parametrize("title", ["Animal ID", "individual_id", "Mouse", "actor"])
def test_an_ethogram_keeps_its_animals_and_behaviours_apart(title, marks):
    table = marks(f"clip,{title},category,behaviour,start,end\nday2,A,social,sniff,0,2\nday2,B,social,sniff,1,3")
    assert spans_of(table) == [("day2.mkv", "A", "sniff", 0, 2), ("day2.mkv", "B", "sniff", 1, 3)]


def test_a_summary_is_refused_without_its_column_of_bouts(marks):
    with pytest.raises(SettingsError, match="this is a summary"):
        marks("clip,start,end,label,seconds,observed\nday2,0,4,a,1.5,4")


def test_our_own_bouts_with_subjects_or_within_are_not_read_as_text(marks, corpus, monkeypatch):
    clip = corpus.names.one("day2.mkv")
    bouts = bout_table(bouts_of(corpus, [(FrameRange(clip, 0, 20), {}), (FrameRange(clip, 10, 30), {})]))
    tables = [bouts.assign(label="a", subject=["A", "B"]), bouts.assign(rarity=1.0, within='["day2.mkv@0-2"]')]
    from_files = [marks(table.to_csv(index=False)) for table in tables]
    monkeypatch.delattr("slowsight.annotations.matching.read_label_table")
    assert [marks(table) for table in tables] == from_files


@pytest.mark.parametrize("column", ["label", "state", "subject"])
def test_a_lone_surrogate_in_our_own_bouts(column, marks, corpus):
    bouts = bout_table(bouts_of(corpus, [(FrameRange(corpus.names.one("day2.mkv"), 0, 20), {})]))
    bouts[column] = pd.Series(["\ud800"], dtype=object)
    with pytest.raises(SettingsError, match="not valid Unicode"):
        marks(bouts)
    assert [len(row.bout) for row in read_rows(corpus, bouts)] == [20]


def test_tables_side_by_side_are_refused(marks):
    with pytest.raises(SettingsError, match="line 1: the columns of labels and times are there more than once"):
        marks("clip,label,start,end,,clip,label,start,end\nday2,a,1,2,,only,b,2,3")


def test_a_frame_to_save_may_be_a_timecode(saved, corpus):
    (row,) = read_rows(corpus, saved("clip,time\nday2.mkv,00:00:01:05"))
    assert (row.bout, row.frame.start, row.frame.stop) == (None, 30, 31)
