"""Code from nsys's samples, backtraces and directives, from kernels' names, and from XLA."""

import json
import sqlite3

import pytest
from support.profiles import CALLS, PID, global_id
from support.sampled import add_sample

LIBC, DRIVER = "/lib/x86_64-linux-gnu/libc.so.6", "libcuda.so.1"
THREAD = global_id(PID, PID)


def times(db, activity, dimension="code", source=""):
    sql = f"SELECT {dimension}, total_ns FROM time_by('{dimension},activity'{source})"
    return dict(db.execute(f"{sql} WHERE activity = ? AND steps = 'all'", [activity]))


def launch(profile, kernel, start, length=100):
    profile.call("cudaLaunchKernel", start, start + 10, correlation=start)
    profile.kernel(kernel, start + 10, start + 10 + length, correlation=start)


def test_samples_stand_for_the_time_around_them(profile):
    launch(profile, "first", 890)
    launch(profile, "second", 2000)
    for time in range(1050, 2000, 100):
        function = "void io::parse<float>(char const*)" if time < 1700 else "fill(float*)"
        add_sample(profile, time, ("memcpy", LIBC), "std::vector<int>::resize()", function, "main")
    db = profile.connect()
    assert times(db, "idle", "code_path") == {"main > io::parse": 700, "main > fill": 310}


@pytest.mark.parametrize("phase", [10, 50, 90])
def test_samples_in_a_long_wait_take_none_of_the_time_beside_it(profile, phase):
    launch(profile, "first", 0, 990)
    profile.call("cudaDeviceSynchronize", 10, 1000)
    profile.call("cudaMalloc", 1300, 1600)
    launch(profile, "second", 1600)
    for time in range(phase, 1600, 100):
        function = "finish()" if time < 1000 else "parse()" if time < 1300 else "reserve()"
        add_sample(profile, time, function, "main")
    assert times(profile.connect(), "idle")["parse"] == 300


@pytest.mark.parametrize(
    ("resumes", "function", "wanted"),
    [
        (2450, "load", {"load": 2000}),
        (2450, "save", {"load": 550, None: 800, "save": 650}),
        (9450, "load", {"load": 1200, None: 7800}),
    ],
)
def test_a_short_hole_in_one_function_s_samples_is_its_own(profile, resumes, function, wanted):
    launch(profile, "first", 890)
    launch(profile, "second", resumes + 540)
    for time in range(0, 500, 100):
        add_sample(profile, 1050 + time, "load()", "main")
        add_sample(profile, resumes + time + 50 * (time == 400), f"{function}()", "main")
    assert times(profile.connect(), "idle") == wanted


@pytest.mark.parametrize("library", ["libnppicc.so.12", "libunwind.so.8", "libcufile.so.0"])
def test_libraries_are_passed_over(profile, library):
    launch(profile, "first", 1000)
    add_sample(profile, 1005, ("convert", f"/opt/tools/{library}"), "decode()", "main")
    assert times(profile.connect(), "compute") == {"decode": 100}


@pytest.mark.parametrize(
    ("caller", "said"),
    [
        ("shuffle()", "100 % of its CPU samples in shuffle"),
        ("main", "60 % of its CPU samples in random"),
    ],
)
def test_a_slow_start_is_given_to_the_program_s_own_function(profile, caller, said):
    launch(profile, "first", 100_000)
    for n in range(100):
        add_sample(profile, 1000 * n + 5, ("random" if n < 60 else "memcpy", LIBC), caller)
    sql = "SELECT evidence FROM run_stages WHERE kind = 'start_up'"
    assert profile.connect().execute(sql).fetchall() == [(said,)]


def test_a_launch_goes_only_by_samples_within_launches(profile):
    for start in range(1000, 6000, 1000):
        launch(profile, "seen(float*)", start)
        launch(profile, "unseen(float*)", start + 200)
        profile.call("cudaDeviceSynchronize", start + 300, start + 900)
        add_sample(
            profile, start + 400, ("0x1", DRIVER), "cudaDeviceSynchronize", "finish()", "main"
        )
    add_sample(profile, 2005, ("0x2", DRIVER), "__cudart803", "seen(float*)", "advance()", "main")
    db = profile.connect()
    assert times(db, "compute") == {"advance": 500, None: 500}
    sql = "SELECT code, calls FROM api_stats WHERE split_by = 'code' AND name LIKE '%Synchronize'"
    assert db.execute(sql).fetchall() == [("finish", 5)]


def test_backtraces_name_their_calls(profile):
    launch(profile, "first", 1000)
    profile.call("read", 1200, 1900, table="OSRT_API")
    launch(profile, "second", 2000, 300)
    stacks = [
        (profile.tables[CALLS][0], "CUDA_CALLCHAINS", 1, "prepare()"),
        (profile.tables[CALLS][1], "CUDA_CALLCHAINS", 2, "solve()"),
        (profile.tables["OSRT_API"][0], "OSRT_CALLCHAINS", 1, "load()"),
    ]
    for call, table, number, function in stacks:
        call["callchainId"] = number
        for depth, frame in enumerate([("cuLaunch", DRIVER), (function, "app"), ("main", "app")]):
            symbol, module = map(profile.string, frame)
            profile.add(table, id=number, symbol=symbol, module=module, stackDepth=depth)
    db = profile.connect()
    assert times(db, "compute") == {"prepare": 100, "solve": 300}
    assert times(db, "idle") == {"load": 700, "solve": 10, None: 190}


def add_python_sample(profile, time, *stack):
    frames = [
        {"Function": profile.string(function), "File": profile.string(file), "Line": line}
        for file, line, function in stack
    ]
    payload = {"Python Periodic Sampling": {"Thread state": "Running", "Frames": frames}}
    profile.range(
        None, time, None, eventType=34, jsonText=json.dumps(payload, separators=(",", ":"))
    )


def test_pythons_samples_come_before_the_interpreters(profile):
    profile.add("NVTX_PAYLOAD_SCHEMAS", name="Python Periodic Sampling")
    launch(profile, "first", 890)
    launch(profile, "second", 2000)
    for time in range(1050, 2000, 100):
        library = ("/usr/lib/python3.11/json/decoder.py", 300, "decode")
        script = ("/home/someone/train.py", 40, "&lt;module&gt;")
        add_python_sample(profile, time, library, ("/home/someone/data.py", 7, "load"), script)
        add_sample(profile, time, ("scan_once", "libmine.so"), ("PyEval", "python3.11"))
    db = profile.connect()
    assert times(db, "idle", "code_path") == {"train.py:40 <module> > data.py:7 load": 1010}
    summary, command = db.execute(
        "SELECT summary, next_command FROM profile_findings WHERE kind = 'idle_host'"
    ).fetchone()
    assert "at data.py:7 load" in summary  # the line that ran
    assert command is None


def test_the_interpreter_is_not_the_users_code(profile):
    launch(profile, "first", 1000)
    add_sample(profile, 1005, ("at::add()", "libtorch_cpu.so"), ("PyEval", "/usr/bin/python3"))
    with pytest.raises(sqlite3.OperationalError, match="--python-sampling=true"):
        times(profile.connect(), "compute")


def test_openacc_names_the_line_and_the_variable(profile):
    def row(table, kind, line, start, end, variable=None):
        names = {
            "srcFile": profile.string("/home/someone/heat.f90"),
            "funcName": profile.string("solve"),
        }
        names["varName"] = profile.string(variable) if variable else None
        place = {"start": start, "end": end, "globalTid": THREAD, "lineNo": line}
        profile.add(f"CUPTI_ACTIVITY_KIND_OPENACC_{table}", eventKind=kind, **place, **names)

    def copy(start, size):
        profile.call("cuMemcpyHtoDAsync", start + 5, start + 15, correlation=start)
        profile.copy(start + 20, start + 20 + size, size=size, correlation=start)

    row("DATA", 11, 12, 1000, 2000)
    row("DATA", 13, 12, 1010, 1010, "u(:)")
    row("OTHER", 5, 12, 1020, 1040)
    copy(1020, 300)
    row("DATA", 5, 12, 1500, 1520, "v(:)")
    copy(1500, 200)
    row("OTHER", 5, 12, 1800, 1820)
    copy(1800, 50)
    row("LAUNCH", 4, 14, 2095, 2115)
    launch(profile, "solve_14_gpu", 2100)
    db = profile.connect()
    assert times(db, "compute") == {"heat.f90:14 solve": 100}
    sql = """SELECT t.code, bytes FROM time_by('code,activity') t, memcpy_stats m
             WHERE activity = 'copy' AND m.in_code = t.code"""
    assert dict(db.execute(sql)) == {
        "heat.f90:12 solve (u(:))": 300,
        "heat.f90:12 solve (v(:))": 200,
        "heat.f90:12 solve": 550,  # at any depth
    }


@pytest.mark.parametrize(
    ("kernel", "code"),
    [
        ("nvkernel_solve_F1L204_2", "solve:204"),
        ("nvkernel_push__F1L664_1_", "push:664"),
        ("nvkernel__Z7stencilPKdi_F1L142_4", "stencil:142"),
        ("__omp_offloading_802_5a1c_main_l12", "main:12"),
        ("__omp_offloading_fd00_3b__ZN4heat4stepEv_l31_1", "heat::step:31"),
        ("lb_step_107_gpu__red", "lb_step:107"),
        ("lb_step_242_gpu__1", "lb_step:242"),
        ("lb_step_242_gpu__1__red", "lb_step:242"),
        ("_12_home_me_a_c_fill_44_gpu", "fill:44"),
        ("solve_$ck_L12_3", "solve:12"),
        ("main$_omp_fn$0", "main"),
        ("conv_3_gpu(float*)", None),
        ("nvkernel_F", None),
    ],
)
def test_a_directives_kernel_names_its_line(profile, kernel, code):
    profile.kernel(kernel, 1000, 1100).kernel("other_1_gpu", 1100, 1101)
    assert times(profile.connect(), "compute") == {code: 100, "other:1": 1}


def test_xla_names_scopes_and_backward_work_joins_them(db, tmp_path):
    origins = [
        {"name": "jit(step)/jit(main)/jvp(Net)/Block_0/Dense_1/dot_general"},
        {"name": "jit(step)/jit(main)/transpose(jvp(Net))/Block_7/Dense_0/dot_general"},
        {"name": "jit(step)/while/body/Net/reduce_sum[axes=(0, 1)]"},
        {"name": "kernel", "hlo_module": "jit_update", "tf_op": "XlaModule:"},
        {"tf_op": "gradient_tape/model/dense_2/MatMul:MatMul"},
    ]
    events = [{"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/device:GPU:0"}}]
    for n, origin in enumerate(origins):
        args = origin | {"correlation_id": "1", "kernel_details": "grid:1,1,1 block:32,1,1"}
        events.append(
            {
                "ph": "X",
                "pid": 1,
                "tid": 7,
                "ts": 100 * n + 1,
                "dur": 2**n,
                "name": "fusion",
                "args": args,
            }
        )
    path = tmp_path / "run.trace.json"
    path.write_text(json.dumps({"traceEvents": events}))
    assert times(db, "compute", "code", f", '{path}'") == {
        "jit(step)/Net/Block/Dense/dot_general": 3000,
        "jit(step)/Net/reduce_sum": 4000,
        "jit_update": 8000,
        "model/dense/MatMul": 16000,
    }
    modules = {"Net > Block > Dense": 3000, "Net": 4000, None: 8000, "model > dense": 16000}
    assert times(db, "compute", "module_path", f", '{path}'") == modules
    sql = (
        "SELECT sum(total_ns) FROM kernel_stats(?) WHERE in_code = 'Net' AND in_module = 'Block_7'"
    )
    assert db.execute(sql, [str(path)]).fetchone() == (2000,)
