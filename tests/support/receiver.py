"""A receiver of webhooks."""

import json
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


@contextmanager
def receiver(seconds=0.0):
    """Gives the setting `webhooks`, and the ids of the runs that it is told of. It takes `seconds` over each."""
    told = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            told.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["runId"])
            time.sleep(seconds)
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield [{"url": f"http://127.0.0.1:{server.server_port}/", "secret": "s", "on": ["runFailed"]}], told
        finally:
            server.shutdown()


def failure(failed):
    """The event of a run that has just failed. Its id is added to a list."""
    failed.append(run := str(uuid4()))
    job = {"namespace": "alarms", "name": "flaky"}
    return {"eventType": "FAIL", "eventTime": datetime.now(UTC).isoformat(), "run": {"runId": run}, "job": job}
