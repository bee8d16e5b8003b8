"""Track files in each format, from points of shape (frame, subject, node, xy) with NaN where unseen."""

import pickle

import numpy as np

NODES = ("head", "thorax", "abdomen")


def skeleton(centres, headings, length=20.0):
    """Points for `NODES`, from centres of shape (frame, subject, xy) and headings in radians."""
    forward = np.stack([np.cos(headings), np.sin(headings)], axis=-1) * length / 2
    return np.stack([centres + forward, centres, centres - forward], axis=-2)


def _subjects(points, subjects):
    return subjects or [f"animal{number}" for number in range(points.shape[1])]


def sleap_labels(points, video, nodes=NODES, subjects=None, shape=None, tracked=True):
    """Predictions for a video, whose stated `shape` is (frames, height, width)."""
    import sleap_io as sio

    bones, tracks = sio.Skeleton(list(nodes)), [sio.Track(name) for name in _subjects(points, subjects)]
    video = sio.Video(
        str(video),
        backend_metadata={"shape": (*shape, 1)} if shape else {},
        open_backend=False,
    )
    frames = []
    for number, frame in enumerate(points):
        instances = [
            sio.PredictedInstance.from_numpy(xy, skeleton=bones, score=0.9, track=track if tracked else None)
            for xy, track in zip(frame, tracks, strict=True)
            if np.isfinite(xy).any()
        ]
        frames += [sio.LabeledFrame(video, number, instances)] if instances else []
    return sio.Labels(frames, videos=[video], skeletons=[bones], tracks=tracks if tracked else [])


def write_slp(path, points, video, **options):
    import sleap_io as sio

    sio.save_slp(sleap_labels(points, video, **options), str(path))
    return path


def write_analysis(path, points, video, preset="matlab", all_frames=True, **options):
    import sleap_io as sio

    sio.save_analysis_h5(sleap_labels(points, video, **options), str(path), preset=preset, all_frames=all_frames)
    return path


def deeplabcut_table(points, nodes=NODES, subjects=None, likelihood=0.99):
    """It has a level for individuals if there are several, or if they are named."""
    import pandas as pd

    levels = {"scorer": ["DLC_resnet50"], "individuals": _subjects(points, subjects), "bodyparts": nodes}
    if points.shape[1] == 1 and not subjects:
        del levels["individuals"]
    columns = pd.MultiIndex.from_product([*levels.values(), ["x", "y", "likelihood"]], names=[*levels, "coords"])
    values = np.concatenate([points, np.broadcast_to(likelihood, points.shape[:3])[..., None]], axis=-1)
    return pd.DataFrame(values.reshape(len(points), -1), columns=columns)


def write_deeplabcut_csv(path, points, **options):
    deeplabcut_table(points, **options).to_csv(path)
    return path


def write_deeplabcut_h5(path, points, layout="table", **options):
    """The parts of pandas' "table" or "fixed" format that hold the names and the values."""
    import h5py

    table = deeplabcut_table(points, **options)
    with h5py.File(path, "w") as file:
        group = file.create_group("df_with_missing")
        group.attrs["pandas_type"] = np.bytes_("frame_table" if layout == "table" else "frame")
        if layout == "table":
            rows = np.empty(len(table), [("index", "i8"), ("values_block_0", "f8", table.shape[1:])])
            rows["index"], rows["values_block_0"] = table.index, table
            group["table"], group.attrs["table_type"] = rows, np.bytes_("appendable_frame")
            group["table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(list(table.columns), 0))
            return path
        group["axis1"], group["block0_values"] = table.index.to_numpy(), table.to_numpy()
        group.attrs["nblocks"], group.attrs["block0_items_nlevels"] = 1, table.columns.nlevels
        for level, (names, codes) in enumerate(zip(table.columns.levels, table.columns.codes, strict=True)):
            group[f"block0_items_level{level}"] = np.array([name.encode() for name in names])
            group[f"block0_items_label{level}"] = codes
    return path


def write_plain(path, centres, headings=None, subjects=None):
    """A CSV of frame, x and y from centres of shape (frame, subject, xy). Unseen rows have empty cells."""
    import pandas as pd

    frame, subject = np.indices(centres.shape[:2]).reshape(2, -1)
    table = pd.DataFrame({"frame": frame, "x": centres[..., 0].ravel(), "y": centres[..., 1].ravel()})
    if subjects or centres.shape[1] > 1:
        table["subject"] = np.array(_subjects(centres, subjects))[subject]
    if headings is not None:
        table["heading"] = np.ravel(headings)
    table.to_csv(path, index=False)
    return path
