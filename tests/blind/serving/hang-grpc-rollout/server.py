# Modelled on https://github.com/grpc/grpc/issues/7052
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

ADDRESS = "127.0.0.1:29108"
reward_channel = grpc.insecure_channel(ADDRESS)  # The reward model is colocated.


def fetch_score(completion):
    return reward_channel.unary_unary("/rl.Worker/Score")(completion)


def run_rollout(prompt, context):
    time.sleep(0.6)
    return fetch_score(prompt + b" answer")


def score(completion, context):
    return str(len(completion)).encode()


handlers = {
    "Rollout": grpc.unary_unary_rpc_method_handler(run_rollout),
    "Score": grpc.unary_unary_rpc_method_handler(score),
}
server = grpc.server(ThreadPoolExecutor(4))
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("rl.Worker", handlers)])
server.add_insecure_port(ADDRESS)
server.start()
server.wait_for_termination()
