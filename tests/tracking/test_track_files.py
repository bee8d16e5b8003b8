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
from slowsight.core.clock import Clock
from slowsight.settings.reading import Subjects
from slowsight.settings.track_patterns import is_track_pattern
from slowsight.sources import listing
from slowsight.sources.errors import UnreachableError, UnreadableError
from slowsight.tracking.track_files import find, read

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


def tracks(path, source=VIDEO, centre=(), heading=(), frames=100, **settings):
    """The tracks for a video of so many frames, at 30 a second."""
    asked = Subjects(centre_nodes=centre, heading_nodes=heading, **settings)
    return read(str(path), str(source), asked, lambda: Clock.from_times(np.arange(frames) / 30))


def from_text(folder, text, saved_as="utf-8", **settings):
    (folder / "a.csv").write_bytes(text.encode(saved_as))
    return tracks(folder / "a.csv", **settings)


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
    assert (found.subjects, found.notes) == (("a", "b"), ("has 1 stray track of 10 frames or fewer (c), left out",))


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
    found = tracks(WRITERS[name](tmp_path / name, POINTS), tracks_shift=0)
    found.check(longest, SIZE)
    with refused("ends after 100 frames"):
        found.check(longest + 1, SIZE)


@pytest.mark.parametrize("shape", [None, (100, *SIZE)])
@pytest.mark.parametrize("missing", [1, 20])
def test_an_analysis_file_without_its_first_frames_needs_its_shift(missing, shape, tmp_path):
    points = np.where(TIME[:, None, None, None] < missing, np.nan, POINTS)
    path = files.write_analysis(tmp_path / "a.h5", points, VIDEO, all_frames=False, shape=shape)
    with refused(f"has rows for {100 - missing} of 100 frames.*tracks_shift"):
        tracks(path).check(100, SIZE)
    whole = files.write_analysis(tmp_path / "b.h5", points, VIDEO, shape=shape)
    for found in (tracks(path, tracks_shift=missing), tracks(whole)):
        found.check(100, SIZE)
        assert np.isnan(found.poses[:missing]).all()
        assert_poses(found.poses[missing:], CENTRES[missing:], HEADINGS[missing:])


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
    found = from_text(tmp_path, text, encoding, frames=2)
    assert (found.subjects, found.poses[:, 0, :2].tolist()) == (("Zoë",), [[1.5, 2], [1003, 4.25]])


def test_a_code_page_is_detected_or_given(tmp_path):
    text = "frame;x;y;id\n" + "".join(f"{frame};50,5;49,8;самец первый\n" for frame in range(100))
    found = from_text(tmp_path, text, "cp1251")
    assert (found.subjects, "read as cp1251" in found.notes[0]) == (("самец первый",), True)
    assert from_text(tmp_path, "frame,x,y,id\n0,1,2,mâle", "mac-roman", encoding="mac-roman").subjects == ("mâle",)


def numbered(header, first, last):
    """A table whose x is 10 more than the number in its first column."""
    return header + "".join(f"\n{number},{number + 10},5" for number in range(first, last + 1))


@pytest.mark.parametrize("header", ["frame,x,y", "bodyparts,a,a\ncoords,x,y"])
def test_frames_count_from_1_only_if_the_last_row_shows_it(header, tmp_path):
    for first in (1, 3):
        found = from_text(tmp_path, numbered(header, first, 100))
        found.check(100, SIZE)
        assert found.poses[[50, 99], 0, 0].tolist() == [61, 110]
    with refused("frames 1 to 99 of a video of 100 frames.*set tracks_shift to -1"):
        from_text(tmp_path, numbered(header, 1, 99))
    assert from_text(tmp_path, numbered(header, 1, 99), tracks_shift=-1).poses[50, 0, 0] == 61
    assert from_text(tmp_path, numbered(header, 1, 99), tracks_shift=0).poses[50, 0, 0] == 60
    late = from_text(tmp_path, numbered(header, 30, 99))
    assert (late.poses[50, 0, 0], "tracks_shift" in late.notes[0]) == (60, True)


def test_a_shift_may_put_rows_before_the_video(tmp_path):
    found = from_text(tmp_path, numbered("frame,x,y", 0, 119), tracks_shift=-20)
    found.check(100, SIZE)
    assert found.poses[:, 0, 0].tolist() == list(range(30, 130))
    assert "20 frames that tracks_shift puts before its start" in found.notes[0]
    with refused("no frame left"):
        from_text(tmp_path, numbered("frame,x,y", 0, 119), tracks_shift=-200)


@pytest.mark.parametrize(("name", "unit", "digits"), [("time", 1, 2), ("Time (s)", 1, 3), ("t_ms", 1000, 0)])
def test_times_are_matched_to_the_frames_of_the_video(name, unit, digits, tmp_path):
    def table(frames):
        return f"{name},x,y" + "".join(f"\n{unit * frame / 30:.{digits}f},{frame + 10},5" for frame in frames)

    assert from_text(tmp_path, table(range(100))).poses[:, 0, 0].tolist() == list(range(10, 110))
    with refused("may count from 1"):
        from_text(tmp_path, table(range(1, 100)))


def flat(spelling, sure, unsure):
    """A head and a tail, which are elsewhere and unlikely in frames 40 to 69."""
    rated = [spelling.format(node) for node in ("head", "tail")] if "{}" in spelling else [spelling]
    lines = [",".join(["frame,head_x,head_y,tail_x,tail_y", *rated])]
    for frame in range(100):
        cells = ["7,90,150,3", unsure] if 40 <= frame < 70 else [f"{frame + 30},50,{frame + 10},50", sure]
        lines.append(",".join([str(frame), cells[0], *[cells[1]] * len(rated)]))
    return "\n".join(lines)


def lost_frames(found):
    return np.flatnonzero(np.isnan(found.poses[:, 0, 0])).tolist()


@pytest.mark.parametrize(
    ("spelling", "sure", "unsure"),
    [
        *((name, "0.9", "0.5") for name in ("{}_likelihood", "{}.score", "{}_p", "{} Conf", "prob_{}", "{}Confidence")),
        *((name, "0.9", "0.5") for name in ("likelihood", "Confidence", "p", "detection_score")),
        ("confidence (%)", "90", "50"),
        ("{}_visibility", "2", "0"),
        ("found", "True", "False"),
        ("Visible", "1", "0"),
    ],
)
def test_every_spelling_of_a_likelihood(spelling, sure, unsure, tmp_path):
    assert lost_frames(from_text(tmp_path, flat(spelling, sure, unsure))) == list(range(40, 70))


def test_the_cutoff_may_be_set(tmp_path):
    text = flat("{}_p", "0.9", "0.5")
    assert lost_frames(from_text(tmp_path, text, min_likelihood=0.5)) == []
    text = files.deeplabcut_table(POINTS, likelihood=0.5).to_csv().replace("likelihood", "Confidence")
    assert_poses(from_text(tmp_path, text, min_likelihood=0.4).poses)
    with refused("no point with a likelihood of 0.6"):
        from_text(tmp_path, text, min_likelihood=0.6)


def test_a_file_with_low_likelihoods_throughout_is_used_and_doubted(tmp_path):
    poor = from_text(tmp_path, flat("{}_p", "0.4", "0.05"))
    assert lost_frames(poor) == list(range(40, 70))
    assert (poor.unlikeliness[:40] > 1).all()
    assert "count down to 0.1" in poor.notes[0]
    assert (from_text(tmp_path, flat("{}_p", "0.9", "0.05")).unlikeliness < 1).all()


@pytest.mark.parametrize("name", ["a.slp", "a.h5", "a.csv"])
def test_sleap_has_its_own_cutoff_and_counts_from_0(name, tmp_path):
    labels = files.sleap_labels(np.where(TIME[:, None, None, None] < 1, np.nan, POINTS), VIDEO)
    for frame in labels:
        for instance in frame:
            instance.points["score"] = 0.1 if 40 <= frame.frame_idx < 70 else 0.4
    save = {"a.slp": sio.save_slp, "a.h5": sio.save_analysis_h5, "a.csv": sio.save_csv}[name]
    save(labels, str(tmp_path / name))
    found = tracks(tmp_path / name)
    assert (lost_frames(found), found.notes) == ([0, *range(40, 70)], ())
    assert_poses(found.poses[1:40], CENTRES[1:40], HEADINGS[1:40])


@pytest.mark.parametrize("placeholder", [0, -1, -999, 9999])
@pytest.mark.parametrize("name", ["aDLC.csv", "a.analysis.h5"])
def test_placeholders_are_unseen_before_any_offset(name, placeholder, tmp_path):
    points = POINTS - (30, 20)
    points[40:70, 0] = points[80, 1, 0] = placeholder
    found = tracks(WRITERS[name](tmp_path / name, points), tracks_offset=(20, 30))
    assert lost_frames(found) == list(range(40, 70))
    assert_poses(found.poses[70:], CENTRES[70:], HEADINGS[70:])


def test_a_few_positions_far_outside_the_picture_are_not_found(tmp_path):
    found = from_text(tmp_path, numbered("frame,x,y", 0, 99).replace(",60,5", ",6000,5"))
    found.check(100, SIZE)
    assert lost_frames(found.within(SIZE)) == [50]


def test_velocities_and_millimetres_are_no_nodes(tmp_path):
    found = from_text(tmp_path, "frame,head_x,head_y,tail_x,tail_y,vx,vy,x_mm,y_mm\n0,30,50,10,50,1,2,3,4")
    assert found.poses[0, 0].tolist() == [20, 50, 20, 0]


CORNERS = np.broadcast_to([[5.0, 6], [295, 6], [5, 195], [295, 195]], (100, 1, 4, 2))


@pytest.mark.parametrize("corners", [["tl", "tr", "bl", "br"], ["a", "b", "c", "centre"]])
@pytest.mark.parametrize("nodes", [files.NODES, ["p1", "p2", "p3"], ["fly"]])
def test_landmarks_are_no_part_of_a_subject_that_travels(nodes, corners, tmp_path):
    animal = POINTS[:, :1, : len(nodes)].copy()
    animal[40:70] = np.nan
    jitter = np.random.default_rng(0).normal(0, 0.5, CORNERS.shape)
    jitter[80:90, 0, 1] = animal[80:90, 0, 0] - CORNERS[0, 0, 1]  # It jumps to the subject.
    points = np.concatenate([CORNERS + jitter, animal], axis=2)
    found = tracks(files.write_deeplabcut_csv(tmp_path / "a.csv", points, nodes=[*corners, *nodes]))
    alone = tracks(files.write_deeplabcut_csv(tmp_path / "b.csv", animal, nodes=nodes))
    np.testing.assert_array_equal(found.poses, alone.poses)
    assert "taken for landmarks" in found.notes[0]


@pytest.mark.parametrize(
    ("nodes", "others"),
    [
        (["nose", "centre", "tailbase"], ["a", "b", "c", "d"]),
        (["p1", "p2", "p3"], ["tl", "tr", "bl", "br"]),
        (["nose", "centre", "tailbase"], []),
        (["p1", "p2", "p3"], []),
    ],
)
@pytest.mark.parametrize("fidget", [0, 3])
def test_a_subject_that_rests_or_is_held_keeps_its_body(fidget, nodes, others, tmp_path):
    animal = files.skeleton(np.full((100, 1, 2), [150, 100]), np.zeros((100, 1)))
    animal[:, 0, 0, 1] += fidget * np.sin(TIME)
    points = np.concatenate([animal, CORNERS[:, :, : len(others)]], axis=2)
    poses = tracks(files.write_deeplabcut_csv(tmp_path / "a.csv", points, nodes=nodes + others)).poses
    np.testing.assert_allclose(np.median(poses[:, 0], axis=0), [150, 100, 20, 0], atol=0.2)


def test_a_fixed_head_is_no_landmark_beside_a_paw_that_reaches(tmp_path):
    head = np.broadcast_to([[100.0, 50], [80, 50]], (100, 1, 2, 2))
    points = np.concatenate([head, CENTRES[:, :1, None]], axis=2)
    found = tracks(files.write_deeplabcut_csv(tmp_path / "a.csv", points, nodes=["nose", "eye", "paw"]))
    assert (found.poses[50, 0].tolist(), found.notes) == ([90, 50, 20, 0], ())


def test_spellings_of_a_name_are_one_subject_unless_they_are_seen_together(tmp_path):
    found = from_text(tmp_path, "frame,id,x,y\n0,MALE,1,2\n0,1,7,2\n1,male,2,2\n1,1.0,8,2\n2,male,3,2\n2,1,9,2")
    assert (found.subjects, found.poses[..., 0].tolist()) == (("male", "1"), [[1, 7], [2, 8], [3, 9]])
    assert from_text(tmp_path, "frame,id,x,y\n0,A,1,2\n0,a,7,2").subjects == ("A", "a")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("frame,x,y\n", "has no positions"),
        ("row,x,y\n0,1,2\n", "no header row that names frame, x and y"),
        ("frame,x (mm),y (mm)\n0,1,2\n", "not in pixels"),
        ("frame,x_cm,y_cm\n0,1,2\n", "not in pixels"),
        ("frame,x,y,p\n0,1,2,0.05\n", "no point with a likelihood of 0.6 or more"),
        ("time,x,y\n0,1,2\n0.05,1,2\n", "a row at 0.05 s, when no frame of the video begins"),
        ("time,x,y\n1700000000,1,2\n", "but the video runs from 0 to 3.33333 s"),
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
    code = "import sys, slowsight.tracking.track_files; sys.exit(bool({'h5py', 'sleap_io'} & set(sys.modules)))"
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
    assert [is_track_pattern(text) for text in ("a.csv", "a[1].csv", "a[2].csv", "{stem}.csv")] == [
        False,
        False,
        True,
        True,
    ]
    assert find("a[1].csv", VIDEO) == f"{tmp_path}/a[1].csv"
    listed, entries, listings = [], listing.entries, {}
    monkeypatch.setattr(listing, "entries", lambda *where: listed.append(where) or entries(*where))
    with refused("several track files that fit .*: day1.csv, day1_filtered.csv; use a pattern"):
        find("*.csv", f"{tmp_path}/day1.mp4", listings)
    with refused("no track file that fits day2.csv in "):
        find("{stem}.csv", f"{tmp_path}/day2.mp4", listings)
    assert len(listed) == 1
    with refused("is not named in memory://a\\?b"):
        find("memory://a?b", VIDEO)


def test_urls(tmp_path):
    fs, folder = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    fs.pipe_file(f"{folder}/day1.slp", files.write_slp(tmp_path / "a.slp", POINTS, VIDEO).read_bytes())
    assert find("*.slp", f"{folder}/day1.mp4") == find(f"{folder}/{{stem}}.slp", VIDEO) == f"{folder}/day1.slp"
    assert_poses(tracks(f"{folder}/day1.slp").poses)
    fs.rm(folder, recursive=True)
    with pytest.raises(UnreachableError):
        tracks(f"{folder}/day1.slp")


@pytest.mark.parametrize(
    ("yes", "no"), [("1", "0"), ("1,0", "0,0"), ("WAAR", "ONWAAR"), ("ИСТИНА", "ЛОЖЬ"), ("NA", "no")]
)
def test_found_as_spreadsheets_save_it(yes, no, tmp_path):
    text = f"frame;x;y;found\n0;10;20;{yes}\n1;11;20;{no}\n2;12;20;{yes}\n"
    np.testing.assert_array_equal(from_text(tmp_path, text).poses[:, 0, 0], [10, np.nan, 12])


def test_an_unknown_word_for_found_is_not_taken_for_yes(tmp_path):
    with refused("has 'TOSI' in its column found; write true and false"):
        from_text(tmp_path, "frame;x;y;found\n0;10;20;TOSI\n1;11;20;EPÄTOSI\n")


@pytest.mark.parametrize("name", ["milliseconds", "time_milliseconds"])
def test_milliseconds_may_be_spelled_out(name, tmp_path):
    poses = from_text(tmp_path, f"{name},x,y\n0,10,20\n100,13,20\n").poses
    np.testing.assert_array_equal(poses[:, 0, 0], [10, 11, 12, 13])
