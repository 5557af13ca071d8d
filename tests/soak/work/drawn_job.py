"""usage: drawn_job.py JSON. A rank of a job that slow_jobs.py has drawn. Its work is sleep, so that
many jobs fit on one machine. All of it goes through one helper, which is never the answer."""
import itertools
import json
import random
import sys
import time

import torch
import torch.distributed as dist

JOB = json.loads(sys.argv[1])


def work(place, length=0.0):
    is_late = (JOB.get("late"), JOB.get("place")) == (rank, place)
    extra = JOB["extra"] if is_late and time.monotonic() > began_at + JOB["from"] else 0
    time.sleep(JOB["seconds"].get(place, 0) * length + extra)


def load_batch(length):
    work("load_batch", length)


def forward(length):
    work("forward", length)


def backward(length):
    work("backward", length)


def update_weights(length):
    work("update_weights", length)


def log_metrics():
    work("log_metrics")


def decode_images():
    work("decode_images")


def sync_tokenizer():
    work("sync_tokenizer")


def evaluate(seconds):
    for _ in range(round(seconds / 0.05)):
        time.sleep(0.05)


def save_checkpoint(seconds):
    time.sleep(seconds)


def train():
    lengths, gradients = random.Random(JOB["seed"] + rank), torch.ones(64)
    for step in itertools.count(1):
        length = lengths.uniform(1 - JOB["unevenness"], 1 + JOB["unevenness"])
        load_batch(length)
        decode_images()
        forward(length)
        backward(length)
        update_weights(length)
        sync_tokenizer()
        dist.all_reduce(gradients)
        log_metrics()
        for phase in (evaluate, save_checkpoint):
            plan = JOB.get(phase.__name__)
            if plan and step % plan["every"] == 0 and not (plan["is_alone"] and rank):
                phase(plan["seconds"])


dist.init_process_group("gloo")
rank = dist.get_rank()
input("READY\n")
began_at = time.monotonic()
train()
