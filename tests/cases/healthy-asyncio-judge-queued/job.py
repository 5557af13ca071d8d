import asyncio
import http.client
import http.server
import multiprocessing
import time


class Judge(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(204)
        self.end_headers()


def serve_model(server):
    time.sleep(100)
    server.serve_forever()


def request_score(port):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/score")
    return connection.getresponse().status


async def score_answer(port, slots):
    async with slots:
        return await asyncio.to_thread(request_score, port)


async def evaluate(port):
    slots = asyncio.Semaphore(3)
    print("READY", flush=True)
    return await asyncio.gather(*(score_answer(port, slots) for _ in range(10)))


server = http.server.HTTPServer(("127.0.0.1", 0), Judge)
multiprocessing.Process(target=serve_model, args=(server,), daemon=True).start()
assert asyncio.run(evaluate(server.server_port)) == [204] * 10
