"""The looks that a daemon has saved, and the copies of them that the unit tests replay."""
import json
import os
import pathlib

from harness import bed

# Nothing in a verdict depends on these, and they would change with every run or build.
UNNEEDED = {"build_id", "offset", "exe", "command", "reads_pipes", "writes_pipes", "failed_loads",
            "remarks", "user", "unit", "job_id"}


def read(folder, journal, glances=False):
    """Oldest first, without those of canaries, and without one that is still being written."""
    recordings = []
    for path in sorted(folder.glob("*.json")):
        if int(path.stem.split("-")[1]) not in journal.ignored_pids:
            try:
                recordings.append(json.loads(path.read_text()))
            except json.JSONDecodeError:
                pass
    return [each for each in recordings if glances or "is_glance" not in each]


def trim(value):
    if isinstance(value, list):
        return [trim(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "frames" in value:
        frames = value["frames"]
        value = {**value, "frames": frames[:8] + [each for each in frames[8:]
                                                  if not each.get("plumbing")][:80]}
    return {key: trim(item) for key, item in value.items() if key not in UNNEEDED}


def has_pid(items, pid):
    return any(item["pid"] == pid for item in items)


def keep(name, folder, journal, incident=None):
    """With RECORDINGS set to a folder, saves there the look that led to the incident, or else the
    last from before any report."""
    if os.environ.get("RECORDINGS") and name.startswith(("hang-", "healthy-")):
        later = {"has_open_alarm"} | (set() if incident and incident.is_alarm else {"noted"})
        looks = [each for each in read(folder, journal, glances=bool(incident))
                 if not later & each.keys()
                 and not (incident and has_pid(each.get("known", []), incident.pid))
                 and (not incident or has_pid(each["processes"], incident.pid))]
        for look in looks[-1:]:
            text = json.dumps(trim(look), separators=(",", ":"))
            text = text.replace(f'"{bed.TESTS.parent}/', '"/project/')
            for python in filter(None, (bed.ML_PYTHON, bed.CUDA_PYTHON, bed.NCCL_PYTHON,
                                        bed.PYTHONS["frameworks"])):
                text = text.replace(f'"{pathlib.Path(python).parents[1]}/', '"/env/')
            pathlib.Path(os.environ["RECORDINGS"], name + ".json").write_text(text + "\n")
