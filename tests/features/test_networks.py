"""Real networks, through Transformers. Only one test fetches a model."""

import json
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import numpy as np
import pytest
from skimage import data as photographs
from skimage.transform import resize

from footage import SMALL, require, spawn, write_video
from slowsight import EncoderError, SettingsError
from slowsight.features.encoders import network

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def extra():
    require(find_spec("transformers"), "the extra `pretrained` is not installed")


@pytest.mark.network
def test_siglip_finds_moments_in_words(store, tmp_path):
    pictures = [photographs.chelsea(), photographs.astronaut(), photographs.coffee()]
    large = [resize(picture, (160, 180), preserve_range=True).astype(np.uint8) for picture in pictures]
    frames = np.stack([picture[:, shift : shift + 160] for picture in large for shift in range(20)])
    store.run(write_video(tmp_path / "three.mkv", frames, rate=10), size=16, report=False, holdout=0, **SMALL)
    assert store.encode("words", "google/siglip-base-patch16-224", share=0.05)["counts"]["frames_seen"] == 3
    (encoder,) = store.status()["encoders"]
    assert (len(encoder["revision"]), encoder["width"], encoder["reads_words"]) == (40, 768, True)
    hits = store.search(text=["A cat", "an astronaut"], k=1)
    assert (hits.frame // 20).tolist() == [0, 1]
    assert hits.confirmed.all()


@pytest.fixture
def classifier(tmp_path):
    """The folder of a tiny model with random weights. As a classifier, it has none for a pooler."""
    from transformers import ViTConfig, ViTForImageClassification

    config = ViTConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, image_size=16, patch_size=8)
    ViTForImageClassification(config).save_pretrained(folder := tmp_path / "model")
    settings = {"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


def test_a_model_from_a_folder_gives_the_same_at_each_loading(lab, classifier):
    for name in ("first", "second"):
        network._load.cache_clear()
        lab.encode(name, classifier, within="clip0.mkv")
    assert np.array_equal(lab.vectors("clip0.mkv", "first"), lab.vectors("clip0.mkv", "second"))

    network._load.cache_clear()
    (classifier / "config.json").write_text((classifier / "config.json").read_text() + "\n")
    with pytest.raises(EncoderError, match="has changed since it encoded this store"):
        lab.encode("first", within="clip1.mkv")
    with pytest.raises(SettingsError, match="this is another encoder"):
        lab.encode("first", classifier)


def test_a_models_own_code_is_not_run(lab, classifier):
    (classifier / "own.py").write_text(f"open({str(classifier / 'ran')!r}, 'w')\n")
    code = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (classifier / "config.json").write_text(json.dumps(code))
    with pytest.raises(EncoderError, match="custom code"):
        lab.encode("own", classifier)
    assert not (classifier / "ran").exists()


class NoSuchModel(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404)
        self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()


def test_an_unknown_model_and_no_connection_are_told_apart(lab, tmp_path):
    def error_from(port):
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            "HF_HOME": str(tmp_path / "hub"),
            "NO_PROXY": "127.0.0.1",
        }
        process = spawn("encode", "net", "owner/model", "--store", tmp_path / "lab", env=os.environ | settings)
        return process.communicate()[1]

    with HTTPServer(("127.0.0.1", 0), NoSuchModel) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            assert "There is no model owner/model" in error_from(hub.server_port)
        finally:
            hub.shutdown()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "Check the network connection" in error_from(deaf.getsockname()[1])
