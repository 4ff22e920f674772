"""Saves a simulated run as a profiler would, with or without what its calls waited for."""

from machine import LEGACY
from support import chrome
from support.profiles import Profile, global_id
from support.writers import kineto, nsys

NONE = 2**32 - 1
BLOCKING, NON_BLOCKING, NULL_STREAM = 1, 2, 3


def add_waits(profile, process):
    place = {"deviceId": process.rank, "globalPid": global_id(process.pid)}
    for call, stream in dict.fromkeys(wait.event for wait in process.waits if wait.event):
        ids = {"streamId": stream, "correlationId": call.correlation, "eventId": call.correlation}
        profile.add("CUPTI_ACTIVITY_KIND_CUDA_EVENT", **place, **ids)
    for wait in process.waits:
        row = {"start": wait.call.start, "end": wait.call.end, "streamId": wait.stream or NONE}
        row["correlationId"] = wait.call.correlation
        row["eventId"] = wait.event[0].correlation if wait.event else NONE
        profile.add("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", **place, **row)


def as_nsys(processes, path, waits=True):
    profile = Profile(path)
    for process in processes:
        for operation in process.run.operations:
            nsys.add_operation(profile, operation)
        nsys.add_calls(profile, process.run)
        nsys.add_ranges(profile, process.run.ranges)
        for number, stream in process.streams.items():
            flag = (
                NULL_STREAM if number == LEGACY else BLOCKING if stream.blocking else NON_BLOCKING
            )
            profile.add(
                "TARGET_INFO_CUDA_STREAM", processId=process.pid, streamId=number, flag=flag
            )
        if waits:
            add_waits(profile, process)
    return profile.save()


def sync_event(wait, device):
    names = ["Context Sync", "Stream Sync", "Event Sync", "Stream Wait Event"]
    name, call, args = names[bool(wait.stream) + 2 * bool(wait.event)], wait.call, {}
    if wait.event:
        args["wait_on_cuda_event_record_corr_id"] = wait.event[0].correlation
        args["wait_on_stream"] = wait.event[1]
    place = call.start, call.end - call.start, call.correlation, device, wait.stream or -1
    return chrome.on_gpu("cuda_sync", name, *place, **args)


def kineto_events(process, waits=True):
    run = process.run
    events = [kineto.work(o, **kineto.size_of(o)) for o in run.operations]
    events += [kineto.host("user_annotation", r) for r in run.ranges]
    events += [kineto.host("cuda_runtime", c, correlation=c.correlation) for c in run.calls]
    if waits:
        events += [sync_event(wait, process.rank) for wait in process.waits]
    return events


def as_kineto(processes, path, waits=True):
    [process] = processes
    chrome.save(path, kineto_events(process, waits))
    return path


def record(processes, folder, form, waits=True):
    """Returns a path or a glob. `form` is 'nsys', or 'nsys ranks' or 'kineto', a file a rank."""
    if form == "nsys":
        return str(as_nsys(processes, folder / "run.sqlite", waits))
    write, suffix = (as_kineto, "json") if form == "kineto" else (as_nsys, "sqlite")
    for process in processes:
        for item in process.run.records():  # each file has a clock of its own
            item.start += process.rank * 7_654_321
            item.end += process.rank * 7_654_321
        write([process], folder / f"rank{process.rank}.{suffix}", waits)
    return str(folder / f"rank*.{suffix}")
