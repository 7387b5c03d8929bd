"""A model on the Hub, through the real client and a mock on the loopback address."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

from tests.transplant.tiny import edit, model_for, save, tokenizer_for

COMMIT = "a" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        folder, path = self.server.folder, self.path.partition("?")[0]
        name, status = path.rpartition("/")[2], 200
        if path.startswith("/api/"):
            listed = [{"rfilename": file.name} for file in folder.iterdir()]
            body = json.dumps({"id": "some/model", "sha": COMMIT, "siblings": listed}).encode()
        elif name not in self.server.failing and (folder / name).is_file():
            body = (folder / name).read_bytes()
        else:
            status, body = 503 if name in self.server.failing else 404, b""
        self.server.asked.add(name)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        if status == 404:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder = save(tmp_path / "hub", model_for("gpt2"), tokenizer_for("gpt2"))
        server.failing, server.asked = set(), set()
        address, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)
        monkeypatch.setattr("time.sleep", lambda _: None)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["generation_config.json", "preprocessor_config.json"])
def test_a_file_that_cannot_be_fetched_is_not_taken_for_absent(cli, hub, tmp_path, name):
    edit(hub.folder / "generation_config.json", eos_token_id=[0, 7])
    (hub.folder / "preprocessor_config.json").write_text("{}")
    (hub.folder / "pytorch_model.bin").write_text("large")
    arguments = "adapt", "some/model", hub.folder, "--out", tmp_path / "out"
    hub.failing = {name}
    result = cli(*arguments)
    assert result.exit_code == 1 and f"cannot fetch {name}" in result.stderr
    assert not (tmp_path / "out").exists()

    hub.failing = set()
    assert cli(*arguments).exit_code == 0
    generation = json.loads((tmp_path / "out/generation_config.json").read_text())
    assert generation["eos_token_id"] == [0, 7]
    assert (tmp_path / "out/preprocessor_config.json").exists()
    assert "pytorch_model.bin" not in hub.asked
