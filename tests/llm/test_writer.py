"""The real SDK against a server on loopback."""

import http.server
import json
import logging
import socket
import threading
import time

import onnx
import pytest
from nets import mlp
from sites import Project, report_of

from autodoc_gen.catalog.summaries import summarise
from autodoc_gen.config.settings import Llm

GOOD = "A small network of 67 parameters."


def completion(text):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    return json.dumps({"id": "1", "object": "chat.completion", "created": 0, "model": "tiny", "choices": [choice]})


@pytest.fixture
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            own = self.server
            own.calls.append((self.headers["Authorization"], self.rfile.read(int(self.headers["Content-Length"]))))
            if own.delay:
                time.sleep(own.delay)
                return
            self.send_response(own.status)
            self.send_header("Content-Type", "text/html" if own.body.startswith("<") else "application/json")
            self.send_header("Content-Length", str(len(own.body.encode())))
            self.end_headers()
            self.wfile.write(own.body.encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.calls, own.status, own.delay, own.body = [], 200, 0, completion(GOOD)
        own.url = f"http://127.0.0.1:{own.server_port}/v1"
        threading.Thread(target=own.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield own
        own.shutdown()


@pytest.fixture
def ask(cli, server, tmp_path):
    model = mlp(4, 8, 3)
    model.doc_string = "a secret note"
    onnx.save(model, tmp_path / "secret_name.onnx")

    def run(*flags):
        outputs = ("--out-json", tmp_path / "r.json", "--out-html", tmp_path / "r.html")
        result = cli(tmp_path / "secret_name.onnx", "--llm-summary", "--llm-base-url", server.url, *outputs, *flags)
        return json.loads((tmp_path / "r.json").read_text())["llm_summary"], result

    return run


def test_a_summary_is_labelled_and_only_the_digest_is_sent(ask, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-123")
    summary, result = ask("--llm-model", "tiny")
    assert summary == {"text": GOOD, "model": "tiny"}
    assert "written by tiny" in result.stdout
    ((authorization, body),) = server.calls
    assert authorization == "Bearer key-123"
    assert json.loads(body)["max_tokens"] > 0
    assert len(body) < 2500
    assert not any(word in body.decode() for word in ("secret", "fc0", str(tmp_path)))


def test_a_reply_stays_text(ask, server, tmp_path):
    server.body = completion("<script>alert()</script> [a](b) {{ x }}")
    assert ask()[0]["text"].startswith("<script>")
    page = (tmp_path / "r.html").read_text()
    assert "<script>" not in page and "<a href" not in page and "{{" not in page


@pytest.mark.parametrize(
    ("status", "body", "notice"),
    [
        (200, completion("It is 97.5% right."), "does not have (97.5%)"),
        (200, "<html>Sign in</html>", "malformed"),
        (200, "{}", "malformed"),
        (200, '{"choices": [', "malformed"),
        (200, completion(None), "empty"),
        (401, '{"error": {"message": "bad key key-123"}}', "refused the key"),
        (429, "{}", "rate limit"),
        (500, "{}", "status 500"),
    ],
)
def test_a_failure_is_one_notice_and_a_whole_report(ask, server, status, body, notice):
    server.status, server.body = status, body
    summary, result = ask()
    assert summary is None and len(server.calls) == 1
    assert result.stderr.count("No summary") == 1 and notice in result.stderr
    assert "key-123" not in result.output


def test_without_a_key_no_client_is_made(cli, examples, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr("openai.OpenAI", None)
    assert "OPENAI_API_KEY is not set" in cli(examples / "iris_mlp.onnx", "--llm-summary").stderr


def test_nothing_is_sent_unless_it_is_asked_for(cli, server, examples, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "key-123")
    cli(examples / "iris_mlp.onnx")
    cli(examples / "iris_mlp.onnx", "--llm-model", "tiny", status=2)
    assert not server.calls


def test_a_site_stops_at_a_lasting_failure_and_never_asks_twice(server, tmp_path, caplog):
    project = Project(tmp_path)
    project.write("models/a.onnx", mlp(4, 8, 3))
    project.write("models/b.onnx", mlp(4, 9, 3))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nobody = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        failures = [
            (nobody, 200, 0, "cannot be reached"),
            (server.url, 401, 0, "refused"),
            (server.url, 200, 1, "no answer"),
        ]
        for url, server.status, server.delay, notice in failures:
            project.configure(llm={"base_url": url, "timeout": 0.5})
            log = logging.getLogger("mkdocs.plugins.onnx_autodoc")
            with caplog.at_level(logging.INFO, log.name):
                catalog = project.generate()
            (said,) = [record for record in caplog.records if "No summary" in record.getMessage()]
            assert notice in said.getMessage() and said.levelname == "INFO"
            assert not catalog.errors and report_of(catalog, "b")["llm_summary"] is None
            caplog.clear()
    assert len(server.calls) == 2  # one for each failure that reached it

    server.status, server.delay = 200, 0
    project.configure(llm={"base_url": server.url})
    for _ in range(2):
        catalog = project.generate()
        assert GOOD in catalog.files["models/a/index.md"]
        assert report_of(catalog, "b")["llm_summary"] is None  # it has 75 parameters, not 67
        assert len(server.calls) == 4


@pytest.mark.parametrize("reply", [GOOD, "It goes on. " * 200], ids=["good", "too long"])
def test_a_reply_is_kept_while_its_model_is_away(server, tmp_path, reply):
    server.body, settings = completion(reply), Llm(base_url=server.url)
    for digest in ("Parameters: 67", "Parameters: 75", "Parameters: 67"):
        summaries, notices = summarise({"a.onnx": digest}, settings, tmp_path)
    assert len(server.calls) == 2
    assert (len(summaries), len(notices)) == ((1, 0) if reply == GOOD else (0, 1))
