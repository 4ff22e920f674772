"""The SQLite export of Nsight Systems, with the oddities of real ones."""

from support.profiles import Profile

SUFFIX = ".sqlite"
LACKS = []
RECORD_WITH = "nsys profile --trace=cuda"

DIRECTIONS = {"Host-to-Device": 1, "Device-to-Host": 2, "Peer-to-Peer": 10}
DIRECTIONS |= {"Unified Host-to-Device": 11, "Unified Device-to-Host": 12}
MEMORY = {"Pageable": 0, "Pinned": 1, "Device": 2, "Unknown": 7}
PUSH_POP, START_END, DOMAIN_NAME = 59, 60, 75
NO_CALL = 10**9


def add_operation(profile, o):
    place = {"pid": o.pid, "device": o.device, "stream": o.stream}
    place["correlation"] = o.call.correlation if o.call else NO_CALL
    if o.kind == "kernel":
        profile.kernel(o.name, o.start, o.end, grid=(o.grid, 1, 1), **place)
    elif o.kind == "graph":
        profile.graph(o.start, o.end, **place)
    elif o.kind == "memset":
        profile.memset(o.start, o.end, size=o.bytes, memKind=MEMORY[o.destination], **place)
    else:
        ends = {"source": MEMORY[o.source], "destination": MEMORY[o.destination]}
        profile.copy(o.start, o.end, size=o.bytes, kind=DIRECTIONS[o.direction], **ends, **place)


def add_calls(profile, run):
    for number, call in enumerate(run.calls):
        where = {"correlation": call.correlation, "pid": call.pid, "tid": call.tid}
        if number % 7 == 0:  # some calls have a second, versioned row
            profile.call(f"{call.name}_v7000", call.start, max(call.start, call.end - 1), **where)
        profile.call(call.name, call.start, call.end, **where)
    for call in run.os_calls:
        profile.call(call.name, call.start, call.end, pid=call.pid, tid=call.tid, table="OSRT_API")


def add_ranges(profile, ranges):
    domains = {}
    for number, r in enumerate(ranges):
        text = f"op, seq = 3, op_id = {number}" if r.name == "op" else r.name  # as PyTorch's are
        more = {"eventType": PUSH_POP if r.nested else START_END}
        if r.domain:
            more["domainId"] = domains.setdefault((r.pid, r.domain), len(domains) + 1)
        if number % 3 == 0:  # a registered string
            text, more["textId"] = None, profile.string(text)
        profile.range(text, r.start, r.end, pid=r.pid, tid=r.tid, **more)
    for (pid, name), number in domains.items():
        profile.range(name, 0, None, pid=pid, eventType=DOMAIN_NAME, domainId=number)


def write(run, path):
    profile = Profile(path)
    for operation in run.operations:
        add_operation(profile, operation)
    add_calls(profile, run)
    add_ranges(profile, run.ranges)
    profile.save("page_size = 512")  # so that small files have trees to share among threads
