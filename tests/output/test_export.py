"""Embeddings, models and tables as files."""

import io
import os

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from footage import cli, everything
from slowsight import SlowKernel
from slowsight.core.table_writing import write_csv


def test_export(lab, clips, tmp_path, monkeypatch):
    monkeypatch.setattr("slowsight.output.export._BLOCK_BYTES", 1000)
    places, codes = everything(lab)
    for name in ("out.parquet", "out.npy", "model.npz"):
        cli("export", tmp_path / name, "--store", tmp_path / "lab")
    table, index = pd.read_parquet(tmp_path / "out.parquet"), pd.read_csv(tmp_path / "out.index.csv")
    for rows in (table, index):
        assert list(zip(rows["clip"], rows.frame, strict=True)) == places
        np.testing.assert_allclose(rows.time, rows.frame / 25)
    assert list(table) == ["clip", "frame", "time", "embedding", "source"]
    assert table.source.tolist() == [str(tmp_path / "videos" / clip) for clip, _ in places]
    np.testing.assert_array_equal(np.stack(table.embedding), codes)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), codes)
    np.testing.assert_array_equal(SlowKernel.load(tmp_path / "model.npz").transform(clips[:4]), codes)
    lab.export(tmp_path / "lower.npy", layer=2)
    np.testing.assert_array_equal(np.load(tmp_path / "lower.npy"), lab.model.transform(clips[:4], layer=2))
    for bad, words in (("out.txt", "should end in"), ("absent/out.npy", "no folder")):
        assert words in cli("export", tmp_path / bad, "--store", tmp_path / "lab", status=2).stderr


def test_short_clips_share_a_row_group(lab, tmp_path):
    places, codes = everything(lab)
    lab.export(tmp_path / "out.parquet")
    table = pd.read_parquet(tmp_path / "out.parquet")
    assert pq.ParquetFile(tmp_path / "out.parquet").num_row_groups == 1
    assert list(zip(table["clip"], table.frame, strict=True)) == places
    assert table.source.tolist() == [str(tmp_path / "videos" / clip) for clip, _ in places]
    np.testing.assert_array_equal(np.stack(table.embedding), codes)


def test_export_within(lab, tmp_path):
    where = ("--store", tmp_path / "lab")
    cli("export", tmp_path / "part.npy", "--within", "clip3.mkv#70-", "--within", "clip1.mkv@0.4-0.6", *where)
    index = pd.read_csv(tmp_path / "part.index.csv")
    assert index["clip"].tolist() == 5 * ["clip1.mkv"] + 10 * ["clip3.mkv"]
    assert index.frame.tolist() == [*range(10, 15), *range(70, 80)]
    wanted = np.concatenate([lab.embeddings("clip1.mkv")[10:15], lab.embeddings("clip3.mkv")[70:]])
    np.testing.assert_array_equal(np.load(tmp_path / "part.npy"), wanted)
    lab.export(tmp_path / "part.parquet", within="clip[02]*")
    assert set(pd.read_parquet(tmp_path / "part.parquet")["clip"]) == {"clip0.mkv", "clip2.mkv"}
    for name, within, words in (("model.npz", "clip0.mkv", "holds the model"), ("none.npy", "x*", "matches no clip")):
        assert words in cli("export", tmp_path / name, "--within", within, *where, status=2).stderr
        assert not (tmp_path / name).exists()


def test_a_file_whose_name_is_not_utf_8(lab, tmp_path):
    lab.export(path := tmp_path / os.fsdecode(b"caf\xe9.parquet"))
    assert set(pd.read_parquet(io.BytesIO(path.read_bytes()))["clip"]) == set(lab.clips)


def test_names_stay_text_in_csv():
    names = ["=1+1", "@SUM(A1)", "-2", "+x", "007", "2024-01-02", "3.mp4", "day 1"]
    write_csv(pd.DataFrame({"clip": names, "score": -1.5}), text := io.StringIO())
    assert text.getvalue().split("\n")[1:-1] == [f"'{name},-1.5" for name in names[:6]] + ["3.mp4,-1.5", "day 1,-1.5"]
