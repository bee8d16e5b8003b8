"""The requests that a report makes of a store on MinIO."""

import shutil
from importlib.util import find_spec

import fsspec
import numpy as np
import pytest

import slowsight
from footage import SMALL, drifting, require
from services import make_bucket, minio

pytestmark = pytest.mark.slow


def test_a_report_on_more_clips_than_it_samples_makes_few_requests_in_turn(store, tmp_path, monkeypatch):
    require(shutil.which("minio") and find_spec("s3fs"), "needs minio and s3fs")
    clips = {f"clip{n}": np.roll(drifting(n % 5, 24), n, axis=2) ^ np.uint8(n // 16) for n in range(110)}
    store.run(clips, size=16, holdout=0, report=False, **SMALL)
    with minio(tmp_path / "minio") as (proxy, environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        make_bucket().put(str(tmp_path / "lab"), "bucket/lab", recursive=True)
        proxy.reset(delay=0.02)
        slowsight.open("s3://bucket/lab").report(tmp_path / "page.html")
    assert proxy.rounds <= 200, (proxy.rounds, len(proxy.requests))
    assert (tmp_path / "page.html").read_text().count("grid-area") == 100
