import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import requests

from nesydrop.pipeline.alerts import notify
from nesydrop.pipeline.workspace import init_workspace


def test_the_webhook_gets_the_subject_and_only_the_store_gets_the_detail(tmp_path, monkeypatch):
    posted = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(204)
            self.end_headers()

    workspace = init_workspace(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("NESYDROP_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/hooks/a?key=B%2Fc")
        notify(workspace, "The drop is refused", "student 28400", "report.html")
    assert posted == [("/hooks/a?key=B%2Fc", {"text": "NeSy-Drop: The drop is refused\nreport.html"})]
    (stored,) = workspace.store.list("alerts")
    assert workspace.store.read_json(stored.key)["detail"] == "student 28400"


def test_teams_gets_the_adaptive_card_that_it_requires(tmp_path, monkeypatch):
    sent = []

    def accept(adapter, request, **options):
        sent.append(json.loads(request.body))
        reply = requests.Response()
        reply.status_code = 202
        return reply

    monkeypatch.setattr("requests.adapters.HTTPAdapter.send", accept)
    workflow = "https://example.logic.azure.com/workflows/abc/triggers/manual/paths/invoke?sig=secret"
    monkeypatch.setenv("NESYDROP_WEBHOOK_URL", workflow)
    notify(init_workspace(tmp_path), "The drop is refused", "student 28400")
    ((card,),) = (message["attachments"] for message in sent)
    assert card["contentType"] == "application/vnd.microsoft.card.adaptive"
    subject, link = card["content"]["body"][0]["text"].splitlines()
    assert subject == "NeSy-Drop: The drop is refused"
    assert "student 28400" in Path(link).read_text()


def test_an_alert_survives_the_outage_that_it_reports(tmp_path, bucket, dead_address, monkeypatch, caplog):
    monkeypatch.setenv("NESYDROP_WEBHOOK_URL", f"{dead_address}/secret")
    monkeypatch.setenv("AWS_ENDPOINT_URL", dead_address)
    monkeypatch.setenv("NESYDROP_STORE", bucket)
    notify(init_workspace(tmp_path), "S3 is down")
    assert all(text in caplog.text for text in ("S3 is down", "could not be posted", "could not be stored"))
    assert "secret" not in caplog.text
