"""Writes a simulated run in each format that is text, and what only real traces have."""

import gzip
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support import chrome
from support.runs import tiny_loop
from support.writers import save

KINDS = ["kernel_trace", "hip_api_trace", "marker_api_trace", "memory_copy_trace", "agent_info"]
CHOICES = 64


def written(name):
    with tempfile.TemporaryDirectory() as folder:
        path, _ = save(tiny_loop(), name, Path(folder, "run"))
        paths = [path.with_name(f"run_{kind}.csv") for kind in KINDS] if "csv" in name else [path]
        content = b"\f".join(path.read_bytes() for path in paths)
        return gzip.decompress(content) if content.startswith(b"\x1f") else content


shapes = {"Input Dims": [[8, 4], [4, 2]], "Input type": ["float"] * 2, "Sequence number": 1}
collective = {"Collective name": "allreduce", "In msg nelems": 8, "dtype": "Float", "Group size": 2}
awaited = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 1}
memory = {"Bytes": 512, "Device Type": 1, "Device Id": 0, "Addr": 64, "Total Allocated": 512}
rare = [
    chrome.event("python_function", "nn.Module: Linear_0", 0, 90),
    chrome.event("cpu_op", "aten::mm", 1, 9, **shapes),
    chrome.call("cudaEventRecord", 2, 1),
    chrome.call("cudaStreamWaitEvent", 4, 1, 2, pid=101),
    chrome.on_gpu("cuda_sync", "Stream Wait Event", 4, 1, 2, stream=8, **awaited),
    chrome.kernel("ncclDevKernel_Generic", 6, 9, 3, **collective),
    chrome.event("overhead", "Buffer Flush", 20, 5),
    chrome.event("cpu_instant_event", "[memory]", 5, 0, **memory) | {"ph": "i"},
    {"ph": "B", "cat": "user_annotation", "name": "half", "pid": 1, "tid": 1, "ts": 1},
    {"ph": "E", "pid": 1, "tid": 1, "ts": 9},
    chrome.call("hipMemcpyAsync", 30, 1, 4, kind="2"),
    chrome.kernel("__amd_rocclr_copyBuffer", 32, 1, 4),
    chrome.call("hipGraphLaunch", 40, 1, 5),
    chrome.kernel("node", 42, 1, 5),
]
malformed = [
    chrome.dumps(chrome.event("Operator", "NAME", 0, 9)).replace("NAME", '{"a": "b"}(1): C:\\x'),
    chrome.on_gpu("Memset", "Memset (Device)", 3, 1, stream="stream 7", rate=chrome.bare("inf")),
    chrome.dumps(chrome.kernel("NAME", 5, 1, empty=chrome.bare(""))).replace("NAME", r"\ud83d\n"),
]
gpus = [{"id": 0, "name": "GPU", "numSms": 8}]
seeds = [
    *map(written, ["kineto", "kineto_rocm", "xla", "rocprof_csv"]),
    chrome.trace(rare, deviceProperties=gpus, distributedInfo={"rank": 0}).encode(),
    chrome.trace(malformed, after='"INFO": ["a "b" c"],').encode(),
]
# The size of an input chooses its queries.
for number, seed in enumerate(seeds):
    for spaces in range(CHOICES):
        Path(sys.argv[1], f"seed-{number}-{spaces}").write_bytes(seed + b"\n" * spaces)
