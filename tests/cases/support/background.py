"""The side threads of a typical job: heartbeat, log listener, metrics server, progress monitor."""
import http.server
import logging.handlers
import pathlib
import queue
import threading
import time


def heartbeat(records):
    while True:
        pathlib.Path("heartbeat").write_text(str(time.time()))
        records.put(logging.makeLogRecord({"msg": "alive"}))
        time.sleep(2)


def monitor_progress(closed):
    while not closed.wait(10):
        pass


def start():
    records = queue.Queue()
    logging.handlers.QueueListener(records, logging.FileHandler("job.log")).start()
    metrics = http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=metrics.serve_forever, daemon=True).start()
    threading.Thread(target=heartbeat, args=(records,), daemon=True).start()
    threading.Thread(target=monitor_progress, args=(threading.Event(),), daemon=True).start()
