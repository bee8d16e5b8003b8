"""Other tools' track files: finding them, reading them, and refusing the wrong ones."""

import pickle
import subprocess
import sys
from functools import partial

import fsspec
import h5py
import numpy as np
import pytest
import sleap_io as sio

import track_files as files
from slowsight.delimited import decoded
from slowsight.media import listing
from slowsight.media.recording import UnreachableError, UnreadableError
from slowsight.media.track_files import find, is_pattern, read

VIDEO, SIZE = "/videos/day1.mp4", (200, 300)
TIME = np.arange(100.0)
CENTRES = np.stack([np.c_[40 + TIME, 50 + TIME / 2], np.c_[250 - TIME, 150 + 0 * TIME]], axis=1)
HEADINGS = np.c_[2.5 + TIME / 40, -TIME / 50]  # The first passes π in frame 26.
POINTS = files.skeleton(CENTRES, HEADINGS)
WRITERS = {
    "a.slp": partial(files.write_slp, video=VIDEO),
    "a.analysis.h5": partial(files.write_analysis, video=VIDEO),
    "standard.h5": partial(files.write_analysis, video=VIDEO, preset="standard"),
    "aDLC.csv": files.write_deeplabcut_csv,
    "table.h5": files.write_deeplabcut_h5,
    "fixed.h5": partial(files.write_deeplabcut_h5, layout="fixed"),
}


def tracks(path, source=VIDEO, **options):
    return read(str(path), str(source), **options)


def from_text(folder, text, encoding="utf-8"):
    (folder / "a.csv").write_bytes(text.encode(encoding))
    return tracks(folder / "a.csv")


def assert_poses(poses, centres=CENTRES, headings=HEADINGS, length=20):
    np.testing.assert_allclose(poses[..., :2], centres, atol=1e-3)
    np.testing.assert_allclose(poses[..., 2], length, atol=1e-3)
    np.testing.assert_allclose(np.exp(1j * poses[..., 3]), np.exp(1j * headings), atol=1e-3)


def refused(match):
    return pytest.raises(UnreadableError, match=rf"^it.*{match}.*[^.]$")


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_poses_and_fills_short_gaps(name, tmp_path):
    points = POINTS.copy()
    points[20:30, 0] = points[50:61, 1] = np.nan
    found = tracks(WRITERS[name](tmp_path / name, points, subjects=["zoë", "al"]))
    assert (found.subjects, found.notes, found.poses.dtype) == (("zoë", "al"), (), np.float32)
    assert np.isnan(found.poses[50:61, 1]).all()
    kept = np.r_[:50, 61:100]
    assert_poses(found.poses[kept], CENTRES[kept], HEADINGS[kept])
    found.check(None, SIZE)
    found.check(100, SIZE)
    with refused(f"{name}.* goes on to frame 99, but the video has 99 frames; give"):
        found.check(99, SIZE)
    with refused("well outside the 100×150 picture"):
        found.check(None, (100, 150))


def test_nodes_may_be_named(tmp_path):
    path = files.write_deeplabcut_csv(tmp_path / "a.csv", POINTS)
    poses = tracks(path, centre=["HEAD", "thorax"], heading=["Abdomen"]).poses
    assert_poses(poses, POINTS[:, :, :2].mean(axis=2), HEADINGS + np.pi)
    assert_poses(tracks(path, heading=["head", "thorax"]).poses, headings=HEADINGS + np.pi)
    assert_poses(tracks(path, centre=["head"]).poses, POINTS[:, :, 0])
    with refused("a.csv has no node 'neck' for the centre; choose from head, thorax, "):
        tracks(path, centre=["neck"])
    with refused("from thorax to itself"):
        tracks(path, heading=["thorax"])


def test_the_body_has_no_tail_and_does_not_jump_when_a_node_is_unlikely(tmp_path):
    points = np.concatenate([POINTS, 4 * POINTS[:, :, 2:] - 3 * POINTS[:, :, 1:2]], axis=2)
    likelihood = np.ones(points.shape[:3])
    points[10:60, :, 0], likelihood[10:60, :, 0] = 0, 0.1
    nodes = ["Snout", "spine", "tail_base", "tail_tip"]
    assert_poses(
        tracks(files.write_deeplabcut_csv(tmp_path / "a.csv", points, nodes=nodes, likelihood=likelihood)).poses
    )


def test_unusual_names_give_a_heading_with_a_note(tmp_path):
    found = tracks(files.write_deeplabcut_csv(tmp_path / "a.csv", POINTS, nodes=["p1", "p2", "p3"]))
    assert_poses(found.poses)
    assert "face from p3 towards p1" in found.notes[0]


def test_landmarks_and_stray_tracks_are_no_subjects(tmp_path):
    points = np.concatenate([POINTS, POINTS], axis=1)
    points[3:, 2] = np.nan
    found = tracks(files.write_deeplabcut_h5(tmp_path / "a.h5", points, subjects=["a", "b", "c", "single"]))
    assert (found.subjects, found.notes) == (("a", "b"), ("has 1 stray track of 10 frames or fewer, left out",))


def test_instances_without_tracks_are_joined_by_nearness(tmp_path):
    points = POINTS.copy()
    points[1::2] = points[1::2, ::-1]
    found = tracks(files.write_slp(tmp_path / "a.slp", points, VIDEO, tracked=False))
    assert_poses(found.poses)
    assert "joined by nearness" in found.notes[0]


@pytest.mark.parametrize("tracked", [True, False])
def test_corrections_take_the_place_of_predictions(tracked, tmp_path):
    wrong = POINTS.copy()
    wrong[5:7, 0] += 9
    labels = files.sleap_labels(wrong, VIDEO, tracked=tracked)
    for frame, links in ((5, {"from_predicted": labels[5][0]}), (6, {"track": labels[6][0].track})):
        labels[frame].instances.append(sio.Instance.from_numpy(POINTS[frame, 0], labels.skeleton, **links))
    sio.save_slp(labels, str(tmp_path / "a.slp"))
    assert_poses(tracks(tmp_path / "a.slp").poses)


def test_a_project_gives_the_video_of_the_same_name(tmp_path):
    names = ["C:\\lab\\a\\Day1.MP4", "/mnt/b/day1.mp4", "/mnt/day10.avi", ["/mnt/cam/0.png", "/mnt/cam/1.png"]]
    labels = files.sleap_labels(POINTS[:3], names[0])
    for shift, name in enumerate(names[1:], 1):
        images = {"filename": name[0], "filenames": name} if isinstance(name, list) else {}
        video = sio.Video(name, backend_metadata=images, open_backend=False)
        labels.append(sio.LabeledFrame(video, 0, [sio.Instance.from_numpy(POINTS[0, 0] + shift, labels.skeleton)]))
    sio.save_slp(labels, str(path := tmp_path / "a.slp"))
    sources = ["/new/a/day1.mp4", "/new/b/day1.mp4", "/new/day10.mp4", "/new/cam/#.png"]
    assert [tracks(path, source).poses[0, 0, 0] for source in sources] == [40, 41, 42, 43]
    with refused("covers Day1.MP4, day1.mp4, day10.avi, cam, but not this video"):
        tracks(path, "/new/day2.mp4")
    with refused("several videos of this name"):
        tracks(path, "/new/c/day1.mp4")


@pytest.mark.parametrize("name", ["a.slp", "a.analysis.h5"])
def test_a_renamed_video_gets_a_note_and_another_is_refused(name, tmp_path):
    path = WRITERS[name](tmp_path / name, POINTS, shape=(120, *SIZE))
    (source := tmp_path / "day2.mp4").write_bytes(b"two")
    found = tracks(path, source)
    found.check(120, SIZE)
    assert found.notes == ("has tracks that were made from a video named day1.mp4",)
    with refused("made from day1.mp4, is of 120 frames, but the video has 130"):
        found.check(130, SIZE)
    with refused("is of 200×300 frames, but the video's are 400×600"):
        found.check(None, (400, 600))
    (tmp_path / "day1.mp4").write_bytes(b"first")
    with refused("made from day1.mp4, another video in the same folder"):
        tracks(path, source)


@pytest.mark.parametrize(("name", "longest"), [("aDLC.csv", 104), ("a.analysis.h5", 204)])
def test_rows_for_every_frame_may_not_end_far_too_soon(name, longest, tmp_path):
    found = tracks(WRITERS[name](tmp_path / name, POINTS))
    found.check(longest, SIZE)
    with refused("ends after 100 frames"):
        found.check(longest + 1, SIZE)


def test_an_analysis_file_without_its_first_frames_is_refused(tmp_path):
    points = np.where(TIME[:, None, None, None] < 20, np.nan, POINTS)
    with refused("has rows for 80 of 100 frames"):
        tracks(files.write_analysis(tmp_path / "a.h5", points, VIDEO, all_frames=False, shape=(100, *SIZE)))


def test_an_analysis_file_that_does_not_name_its_axes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["tracks"], file["node_names"], file["track_names"] = POINTS.transpose(1, 3, 2, 0), files.NODES, []
    assert_poses(tracks(tmp_path / "a.h5").poses)


def test_a_lone_point_faces_its_heading_or_the_way_it_last_went(tmp_path):
    for headings in (HEADINGS, np.degrees(HEADINGS)):
        assert_poses(tracks(files.write_plain(tmp_path / "a.csv", CENTRES, headings)).poses, length=np.nan)
    steps = np.repeat([[0, 0], [0, 2], [0, 0], [-2, 0]], 50, axis=0)
    centres = 120 + steps.cumsum(axis=0) + np.random.default_rng(0).normal(0, 0.3, steps.shape)
    found = tracks(files.write_plain(tmp_path / "a.csv", centres[:, None]))
    assert "the way they travel" in found.notes[0]
    np.testing.assert_allclose(np.exp(1j * found.poses[[0, 75, 125, 175], 0, 3]), [1j, 1j, 1j, -1], atol=0.25)
    assert len(set(found.poses[110:140, 0, 3])) == 1


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("frame,x,y,id\n0,1.5,2,Zoë\n1,1003,4.25,Zoë\n", "utf-8-sig"),
        ("Cage 3; März\r\n\r\nFrame;X;Y;ID\r\n0;1,5;2;Zoë\r\n;;;\r\n1;1.003,0;4,25;Zoë\r\n", "cp1252"),
        ("track\tY (px)\tX (px)\tframe_idx\nZoë\t4.25\t1003\t1\n\nZoë \t2\t1.5\t0\nExported today\n", "utf-16"),
        ('frame, x, y, subject,\r1,"1,5",2,Zoë,\r2,1003,"4,25",Zoë,\r', "utf-8"),
        ("frame,track,head.x,head.y\n0,Zoë,1.5,2\n0,Zoë,1.5,2\n1,Zoë,1003,4.25", "utf-8"),
    ],
)
def test_csv_as_people_save_it(text, encoding, tmp_path):
    found = from_text(tmp_path, text, encoding)
    assert (found.subjects, found.poses[:, 0, :2].tolist()) == (("Zoë",), [[1.5, 2], [1003, 4.25]])


def test_text_that_is_mostly_numbers_or_in_a_given_encoding():
    text = "frame;x;y;id\n" + "".join(f"{frame};500,126;499,868;é\n" for frame in range(500))
    assert decoded(text.encode("cp1252")) == decoded(text.encode()) == text
    assert decoded("кадр;x;y".encode("cp1251"), "cp1251") == "кадр;x;y"


def test_frames_with_holes_count_from_0(tmp_path):
    poses = from_text(tmp_path, "frame,x,y\n1,2,2\n3,4,4\n").poses
    np.testing.assert_equal(poses[:, 0, 0], [np.nan, 2, 3, 4])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("frame,x,y\n", "has no positions"),
        ("time,x,y\n0,1,2\n", "no header row that names frame, x and y"),
        ("title\nframe,x,y\n0,1,2\n\n1,one,2\n", "'one' on line 5, which is not a number"),
        ("frame\tx\ty\n0\t999\t2\n1\t1,001\t2\n", "'1,001' on line 3, which may be a fraction or thousands"),
        ("frame,x,y\n0,1,5,2,5\n", "more cells on line 2"),
        ("frame,x,y\n0,1,2\n,1,2\n", "no frame number on line 3"),
        ("frame,x,y\n0.04,1,2\n", "0.04 as a frame number"),
        ("frame,x,y\n1700000000000,1,2\n", "frame number 1,700,000,000,000, above the limit"),
        ("frame,x,y\n0,1,2\n0,3,4\n", "several positions for one subject in frame 0"),
        ("frame,x,y,x,y\n0,1,2,3,4\n", "several columns named x"),
        ("frame,x,y,id\n" + "".join(f"0,1,2,{n}\n" for n in range(257)), "257 subjects, above the limit"),
        ("frame,x,y,id\n" + "".join(f"20000000,1,2,{n}\n" for n in range(9)), "too much to hold"),
        ("bodyparts,a,a\ncoords,x,y\nlabeled-data/day1/img0.png,1,2\n", "labelled images"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_csv_names_the_cause(text, cause, tmp_path):
    with refused(f"a.csv .*{cause}.*; "):
        from_text(tmp_path, text)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled(tmp_path):
    for name in ("a.pickle", "a.csv"):
        (tmp_path / name).write_bytes(pickle.dumps(Touch(tmp_path / "ran")))
        with refused("is a pickle"):
            tracks(tmp_path / name)
    with h5py.File(files.write_deeplabcut_h5(tmp_path / "a.h5", POINTS), "a") as file:
        names = np.bytes_(pickle.dumps([Touch(tmp_path / "ran")], 0))
        file["df_with_missing/table"].attrs["values_block_0_kind"] = names
    with refused("only unpickling could give"):
        tracks(tmp_path / "a.h5")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kind", ["link", "external", "virtual"])
def test_no_other_file_is_opened(kind, tmp_path):
    other = str(files.write_analysis(tmp_path / "other.h5", POINTS, VIDEO))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["node_names"], shape = files.NODES, (2, 2, 3, 100)
        if kind == "link":
            file["tracks"] = h5py.ExternalLink(other, "tracks")
        elif kind == "external":
            file.create_dataset("tracks", shape, "u1", external=[(other, 0, 1200)])
        else:
            layout = h5py.VirtualLayout(shape, "f8")
            layout[:] = h5py.VirtualSource(other, "tracks", shape)
            file.create_virtual_dataset("tracks", layout)
    with refused("keeps tracks in another file"):
        tracks(tmp_path / "a.h5")


def test_a_missing_or_damaged_file_or_a_missing_extra(tmp_path, monkeypatch):
    with pytest.raises(UnreachableError, match=r"a\.slp cannot be reached: there is no such file"):
        tracks(tmp_path / "a.slp")
    path = files.write_slp(tmp_path / "a.slp", POINTS, VIDEO)
    path.write_bytes(path.read_bytes()[:2000])
    with refused("a.slp cannot be read: .*; copy or export it") as caught:
        tracks(path)
    assert caught.type is UnreadableError
    monkeypatch.setitem(sys.modules, "h5py", None)
    with refused("needs the tracks extra.*pip install") as caught:
        tracks(path)
    assert caught.type is UnreachableError  # So the next run tries again.
    assert_poses(tracks(files.write_deeplabcut_csv(tmp_path / "a.csv", POINTS)).poses)


def test_importing_needs_no_extra():
    code = "import sys, slowsight.media.track_files; sys.exit(bool({'h5py', 'sleap_io'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("pattern", "source", "wanted"),
    [
        ("*.csv", "day1.mp4", "day1DLC_resnet50.csv"),
        ("{stem}*.csv", "day1.mp4", "day1DLC_resnet50.csv"),
        ("{stem}DLC*", "day1.mp4", "day1DLC_resnet50.csv"),
        ("*.csv", "day1_b.mp4", "day1_bDLC_resnet50.csv"),
        ("*.slp", "day1.mp4", "day1.mp4.predictions.slp"),
        ("{name}.predictions.slp", "day1.avi", "day1.avi.predictions.slp"),
        ("*.H5", "day1.mp4", "labels.v001.000_day1.analysis.h5"),
        ("{stem}*.csv", "a[1].mp4", "a[1].csv"),
        ("../out/{stem}/*.csv", "in/day1.mp4", "out/day1/points.csv"),
        ("ROOT/o*/{stem}/points.csv", "in/day1.mp4", "out/day1/points.csv"),
        ("{stem}.csv", "cam/img#.png", "cam.csv"),
        ("*.slp", "cam/img#.png", "cam/cam.slp"),
    ],
)
def test_a_pattern_finds_the_file_of_its_own_video(pattern, source, wanted, tmp_path):
    names = """day1.mp4 day1.avi day1_b.mp4 day1DLC_resnet50.csv day1DLC_resnet50_meta.pickle day10DLC_resnet50.csv
        day1DLC_resnet50_labeled.mp4 day1_bDLC_resnet50.csv day1.mp4.predictions.slp day1.avi.predictions.slp
        ._day1.slp today1.slp labels.v001.000_day1.analysis.h5 a[1].csv a1.csv out/day1/points.csv
        cam.csv cam/cam.slp"""
    for name in names.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find(pattern.replace("ROOT", str(tmp_path)), f"{tmp_path}/{source}") == f"{tmp_path}/{wanted}"


def test_paths_and_patterns_that_fit_none_or_several(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a[1].csv", "day1.csv", "day1_filtered.csv"):
        (tmp_path / name).touch()
    assert [is_pattern(text) for text in ("a.csv", "a[1].csv", "a[2].csv", "{stem}.csv")] == [False, False, True, True]
    assert find("a[1].csv", VIDEO) == f"{tmp_path}/a[1].csv"
    listed, entries, listings = [], listing.entries, {}
    monkeypatch.setattr(listing, "entries", lambda *where: listed.append(where) or entries(*where))
    with refused("several track files that fit .*: day1.csv, day1_filtered.csv; use a pattern"):
        find("*.csv", f"{tmp_path}/day1.mp4", listings)
    with refused("no track file that fits day2.csv in "):
        find("{stem}.csv", f"{tmp_path}/day2.mp4", listings)
    assert len(listed) == 1


def test_urls(tmp_path):
    fs, folder = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    fs.pipe_file(f"{folder}/day1.slp", files.write_slp(tmp_path / "a.slp", POINTS, VIDEO).read_bytes())
    assert find("*.slp", f"{folder}/day1.mp4") == find(f"{folder}/{{stem}}.slp", VIDEO) == f"{folder}/day1.slp"
    assert_poses(tracks(f"{folder}/day1.slp").poses)
    fs.rm(folder, recursive=True)
    with pytest.raises(UnreachableError):
        tracks(f"{folder}/day1.slp")
