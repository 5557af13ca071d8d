"""Reads the JSON of MLMON_REPORT and of `mlmon dump --json`."""


def objects_in(node):
    """Every JSON object at or below node, in document order."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from objects_in(child)


def frames(node, language="native"):
    """The frames of one language in a report, a process or a thread, innermost first."""
    return [item for item in objects_in(node) if item.get("language") == language]


def functions(node, language="native"):
    return [frame["function"] for frame in frames(node, language) if frame.get("function")]


def stack_of(process, tid):
    [thread] = [thread for thread in process["threads"] if thread["tid"] == tid]
    return process["stacks"][thread["stack"]]
