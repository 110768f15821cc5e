"""A model on loopback that numbers its answers, so that each stored one can be traced to the call that paid for it."""

import json
import threading
import time
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Provider(ThreadingHTTPServer):
    """A message's first word may ask for a `tool` call, a `fault`, a `broken` stream, a `secret` or a `long` answer."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls = 0
        self.delay_s = 0.003
        self._counting = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def next_number(self):
        with self._counting:
            self.calls += 1
            return self.calls


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # A client that is killed leaves half a request, or nobody to answer.
        with suppress(ConnectionError, json.JSONDecodeError, UnicodeDecodeError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)))
        number = self.server.next_number()
        time.sleep(self.server.delay_s)
        last = request["messages"][-1]
        wish = last["content"].split()[0]
        if wish == "fault":
            return self._send(500, "application/json", '{"error": {"message": "overloaded"}}')
        # The same model always fails the same questions, so a resumed run must end as an unbroken one does.
        verdict = "no" if zlib.crc32(f"{request['model']} {last['content']}".encode()) % 12 == 0 else "yes"
        padding = " и так далее" * 1000 * (wish == "long")
        message, finish = {"role": "assistant", "content": f"{verdict} #{number} {last['content']}{padding}"}, "stop"
        if wish == "tool":
            call = {"name": "note", "arguments": json.dumps({"text": last["content"].removeprefix("tool ")})}
            calls = [{"index": 0, "id": f"call_{number}", "type": "function", "function": call}]
            message, finish = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
        usage = {"prompt_tokens": 100, "completion_tokens": 10}
        if not request.get("stream"):
            reply = {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}
            return self._send(200, "application/json", json.dumps(reply))
        events = [json.dumps({"choices": [{"index": 0, "delta": message}]})]
        if wish != "broken":
            ending = {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}
            events += [json.dumps(ending), "[DONE]"]
        return self._send(200, "text/event-stream", "".join(f"data: {event}\n\n" for event in events))

    def _send(self, status, content_type, body):
        content = body.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
