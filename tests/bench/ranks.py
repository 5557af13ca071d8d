"""`mlmon job` over generated journals and live answers, one of each for each host of 8 ranks."""
import itertools
import json
import subprocess

import figures
import stage
from harness import bed, journal_remote

WORLD_SIZE = 4096
RANKS_A_HOST = 8
RUNS = 5
SCREEN_LINES = 24
LIVE_FRAMES = 40
PIECE_SIZE = 900


def native(name, count, **more):
    return [{"language": "native", "function": f"c10d::{name}{i}(std::vector<at::Tensor>&)",
             "module": "/opt/env/lib/python3.11/site-packages/torch/lib/libtorch_cpu.so",
             "offset": hex(0x51000 + i), "build_id": "ab" * 20, **more} for i in range(count)]


def python(*names):
    return [{"language": "python", "function": name, "file": "/home/user/train.py", "line": 40}
            for name in names]


def group(name, rank, members, size, is_behind):
    latest = 20 if is_behind else 21
    return {"backend": "nccl", "name": name, "rank": rank, "size": size, "members": members,
            "has_enqueued": True, "has_completed": True, "enqueued": latest, "completed": 20,
            "collectives": [{"number": latest, "name": "all_reduce", "elements": 1024}]}


def process(rank, world_size, is_stuck):
    pid = 1000 + rank % RANKS_A_HOST
    main = (native("wait", 6) + python("load_shard" if is_stuck else "all_reduce", "step", "main")
            + native("evaluate", 15, plumbing=True))
    stacks = [main, native("poll", 5), native("work", 6), native("idle", 5)]
    first = rank - rank % RANKS_A_HOST
    groups = [group("0", rank, f"0-{world_size - 1}", world_size, is_stuck),
              group(str(1 + first), rank - first, f"{first}-{first + RANKS_A_HOST - 1}",
                    RANKS_A_HOST, True)]
    return {"pid": pid, "uid": 1000, "command": "python train.py", "groups": groups,
            "identity": {"job": "8841", "rank": str(rank), "world_size": world_size},
            "threads": [{"tid": pid + 100 * i, "state": "sleeping", "stack": min(i, 3),
                         "wait": {"kind": "futex"}} for i in range(8)],
            "stacks": [{"frames": frames} for frames in stacks]}


def entry(node, world_size, stuck):
    ranks = sorted(range(node * RANKS_A_HOST, min((node + 1) * RANKS_A_HOST, world_size)),
                   key=lambda rank: rank != stuck)
    cause, priority = ("rank-absent", 4) if stuck in ranks else ("waiting-on-peers", 5)
    report = {"format": 1, "id": f"{node:032x}", "kind": "hang", "host": f"node{node}",
              "time_us": 1_800_000_000_000_000 + node, "cause": cause, "priority": priority,
              "processes": [process(rank, world_size, rank == stuck) for rank in ranks]}
    fields = {"__REALTIME_TIMESTAMP": report["time_us"], "__MONOTONIC_TIMESTAMP": 1,
              "_BOOT_ID": f"{node + 1:032x}", "_HOSTNAME": report["host"], "_UID": 0,
              "SYSLOG_IDENTIFIER": "mlmon", "MLMON_ID": report["id"], "MLMON_KIND": "hang",
              "MLMON_UID": 1000, "MLMON_JOB": 8841, "MLMON_REPORT": json.dumps(report)}
    return "".join(f"{name}={value}\n" for name, value in fields.items()).encode() + b"\n"


def answer(node, stuck):
    """As `mlmon job --live --this-node` prints it."""
    ranks = []
    for rank in range(node * RANKS_A_HOST, (node + 1) * RANKS_A_HOST):
        groups = process(rank, WORLD_SIZE, rank == stuck)["groups"]
        launches = [{"backend": "nccl", "name": f"{number:016x}", "size": WORLD_SIZE,
                     "enqueued": 20, "has_enqueued": True, "launches": "all_reduce 20"}
                    for number in (0, 1)]
        last = "load_shard" if rank == stuck else "item"
        ranks.append({"rank": str(rank), "rank_number": rank, "pid": 1000 + rank % RANKS_A_HOST,
                      "world_size": WORLD_SIZE, "groups": groups + launches, "waited_ms": 90000,
                      "place": {"tid": 1000, "is_on_gpu": rank != stuck}, "look": last,
                      "frames": [f"forward{depth} (modeling_llama.py:{depth})"
                                 for depth in range(LIVE_FRAMES)] + [last]})
    text = json.dumps({"host": f"node{node}", "uid": 1000, "process_count": 9, "ranks": ranks})
    pieces = [text[start:start + PIECE_SIZE] for start in range(0, len(text), PIECE_SIZE)]
    return [f"node{node}: mlmon-live {node:x} {index} {len(pieces)} |{piece}|\n"
            for index, piece in enumerate(pieces)]


def measure_live(stuck, odd):
    hosts = WORLD_SIZE // RANKS_A_HOST
    answers = [answer(node, stuck) for node in range(hosts)]
    with open("answers", "w") as file:
        for lines in itertools.zip_longest(*answers, fillvalue=""):
            file.writelines(lines)
    command = [bed.MLMON, "job", "8841", "--live", "--hosts", f"node[0-{hosts - 1}]",
               "--via", "cat answers; :"]
    text = stage.run(*command)
    assert f"answers of {WORLD_SIZE} of" in text and "No answer" not in text, text
    seconds = [stage.seconds_of(*command, saying=odd) for _ in range(RUNS)]
    figures.row("`job --live` over the answers of 4,096 ranks", figures.show(seconds, "s"), "",
                "2 s", figures.median(seconds) < 2)


def measure():
    stage.need(str(journal_remote.REMOTE))
    stuck = WORLD_SIZE * 2 // 3
    for node in range(WORLD_SIZE // RANKS_A_HOST):
        subprocess.run([journal_remote.REMOTE, f"--output=node{node}.journal", "-"],
                       input=entry(node, WORLD_SIZE, stuck), check=True, stderr=subprocess.DEVNULL)
    command = [bed.MLMON, "job", "8841", "-D", "."]
    text = stage.run(*command)
    assert f"records of {WORLD_SIZE} of" in text and f"{WORLD_SIZE - 1} other ranks wait" in text
    assert len(text.splitlines()) <= SCREEN_LINES, text
    odd = f"Odd:       rank {stuck} on node{stuck // RANKS_A_HOST},"
    seconds = [stage.seconds_of(*command, saying=odd) for _ in range(RUNS)]
    figures.row("`job` over 4,096 ranks on 512 hosts", figures.show(seconds, "s"), "", "2 s",
                figures.median(seconds) < 2)
    measure_live(stuck, odd)
