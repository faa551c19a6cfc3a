import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from nesydrop.pipeline.alerts import notify
from nesydrop.pipeline.workspace import init_workspace


def test_the_webhook_gets_the_subject_and_only_the_store_gets_the_detail(tmp_path, monkeypatch):
    posted = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    workspace = init_workspace(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("NESYDROP_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}")
        notify(workspace, "The drop is refused", "student 28400", "report.html")
    assert posted == [{"text": "NeSy-Drop: The drop is refused\nreport.html"}]
    (stored,) = workspace.store.list("alerts")
    assert workspace.store.read_json(stored.key)["detail"] == "student 28400"


def test_an_alert_survives_the_outage_that_it_reports(tmp_path, bucket, dead_address, monkeypatch, caplog):
    monkeypatch.setenv("NESYDROP_WEBHOOK_URL", f"{dead_address}/secret")
    monkeypatch.setenv("AWS_ENDPOINT_URL", dead_address)
    monkeypatch.setenv("NESYDROP_STORE", bucket)
    notify(init_workspace(tmp_path), "S3 is down")
    assert all(text in caplog.text for text in ("S3 is down", "could not be posted", "could not be stored"))
    assert "secret" not in caplog.text
