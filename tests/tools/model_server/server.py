"""The HTTP server."""

import json
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .request import read_request
from .responses import EVENTS, error_body, whole_response, window_headers
from .script import run_script


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # the agent was interrupted or killed, or @@drop
            pass

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def send_json(self, value, status=200, headers=None):
        data = json.dumps(value).encode()
        self.start(status, {"content-type": "application/json", "content-length": len(data), **(headers or {})})
        self.wfile.write(data)

    def send_chunk(self, text):
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def do_HEAD(self):
        self.start(200, {"content-length": 0})

    def do_GET(self):
        if self.path == "/_requests":
            return self.send_json(self.server.requests)
        self.send_json({"error": {"message": "Not found"}}, 404)

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.split("?")[0]
        if path.endswith(("/count_tokens", ":countTokens")):
            return self.send_json({"input_tokens": 100, "totalTokens": 100})
        routes = {"/messages": "anthropic", "/responses": "responses",
                  "/chat/completions": "chat", "enerateContent": "gemini"}
        api = next((api for suffix, api in routes.items() if path.endswith(suffix)), None)
        if not api:
            return self.send_json({"error": {"message": "Not found"}}, 404)
        try:
            req = read_request(api, path, json.loads(data))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            return self.send_json({"error": {"message": f"Bad request: {error!r}"}}, 400)
        reply = run_script(req, self.server.should_fail)
        self.server.record({"time": time.time(), "api": api, "path": self.path, "status": reply.status,
                            "model": req.model, "scripted": bool(req.tools), "usage": reply.usage,
                            "headers": dict(self.headers), "body": req.body})
        headers = window_headers(api, reply)
        if reply.status != 200:
            return self.send_json(error_body(api, reply), reply.status, headers)
        events = EVENTS[api](req, reply)
        if not (req.body.get("stream") or ":stream" in path):
            return self.send_json(whole_response(api, events), 200, headers)
        self.start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked", **headers})
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.send_chunk(f"{name}data: {json.dumps(event)}\n\n")
        if api == "chat":
            self.send_chunk("data: [DONE]\n\n")
        self.send_chunk("")


class MockModel(ThreadingHTTPServer):
    """The server. As a context manager it serves from a background thread."""

    request_queue_size = 128

    def __init__(self, port=0, log=None):
        super().__init__(("127.0.0.1", port), Handler)
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.requests = []
        self._log, self._attempts, self._lock = log, Counter(), threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()

    def should_fail(self, key, times):
        with self._lock:
            self._attempts[key] += 1
            return times is None or self._attempts[key] <= times

    def record(self, entry):
        with self._lock:
            self.requests.append(entry)
            if self._log:
                with open(self._log, "a") as file:
                    file.write(json.dumps(entry) + "\n")
