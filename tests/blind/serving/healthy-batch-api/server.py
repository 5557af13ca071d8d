# Modelled on https://github.com/argilla-io/distilabel/pull/664
import hashlib
import json
import queue
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

statuses = []
submitted = queue.Queue()


def process_batches():
    while True:
        batch = submitted.get()
        with open(f"batch{batch}.jsonl", "w") as output:
            for row in range(48):
                answer = hashlib.pbkdf2_hmac("sha256", b"prompt", bytes([row]), 20_000)
                time.sleep(0.49)
                output.write(json.dumps({"answer": answer.hex()}) + "\n")
        statuses[batch] = "completed"


class Batches(BaseHTTPRequestHandler):
    def do_POST(self):
        statuses.append("in_progress")
        submitted.put(len(statuses) - 1)
        self.reply({"id": len(statuses) - 1})

    def do_GET(self):
        self.reply({"status": statuses[int(self.path.rsplit("/", 1)[1])]})

    def reply(self, value):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *args):
        pass


threading.Thread(target=process_batches, daemon=True).start()
ThreadingHTTPServer(("127.0.0.1", 29206), Batches).serve_forever()
