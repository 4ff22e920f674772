"""A row that the page scan takes for an earlier one differs only in its times and its id."""

import random

import pytest
from support.host import connect, edit, tuples, value
from support.profiles import CALLS, KERNELS, global_id

OURS = """SELECT start_ns, end_ns, name, pid, device, stream, grid, block, registers, shared_bytes,
                 graph_id, correlation_id FROM kernel_launches"""
PLAIN = f"""SELECT start, end, value, globalPid >> 24 & 0xFFFFFF, deviceId, streamId,
                   gridX || 'x' || gridY || 'x' || gridZ, blockX || 'x' || blockY || 'x' || blockZ,
                   registersPerThread, staticSharedMemory + dynamicSharedMemory, nullif(graphId, 0),
                   correlationId
            FROM {KERNELS} k JOIN StringIds ON id = demangledName
            WHERE start <= end AND start | end AND end < 1 << 62 ORDER BY start, k.rowid"""
SHARED = """deviceId streamId gridX gridY gridZ blockX blockY blockZ registersPerThread
            staticSharedMemory dynamicSharedMemory graphId""".split()  # noqa: SIM905
IDS = [None, 0, 1, -1, -5, 5, 200, -200, 2**31 - 1, -(2**31), 2**31, 2**32, 2**32 + 5, 2**33 + 5]
IDS += [2**62 + 5, 2**61 + 5, -(2**62)]


def check(path, ours=OURS, plain=PLAIN):
    db = connect(path)
    expected = tuples(db, plain)
    assert len(expected) > 1
    for scan, threads in [("auto", 1), ("auto", 3), ("sql", 1)]:
        tuples(db, "SELECT kstats_config('scan', ?), kstats_config('threads', ?)", scan, threads)
        assert tuples(db, ours) == expected
        read_by = value(db, "SELECT value FROM profile_info WHERE key = 'scan'")
        assert read_by == scan.replace("auto", "pages")


def loop(profile, count, change=lambda nth: {}):
    for nth in range(count):
        row = {"start": 10**6 + 10 * nth, "end": 10**6 + 10 * nth + 5, "correlation": 1000 + nth}
        row |= dict.fromkeys(SHARED, 0x01010101) | {"gridId": nth * 37}
        profile.kernel(f"k{nth % 3}", **row | change(nth))
    return profile


@pytest.mark.threads
def test_each_bit_of_a_shared_value_counts(profile):
    bits = [(column, bit) for column in SHARED for bit in range(1, 31) if bit != 24] * 2

    def flip(nth):
        column, bit = bits[nth // 4]
        return {} if nth % 4 else {column: 0x01010101 ^ 1 << bit}

    check(loop(profile, 4 * len(bits), flip).save("page_size = 512"))


@pytest.mark.threads
def test_ids_of_every_width_and_sign(profile):
    chance = random.Random(1)
    check(loop(profile, 600, lambda nth: {"correlation": chance.choice(IDS)}).save())


@pytest.mark.threads
def test_impossible_and_unordered_times_among_known_rows(profile):
    chance = random.Random(2)
    times = [0, 1, -1, -100, 100, 120, 10**6, 10**6 + 9000, 2**62 - 1, 2**62, 2**62 + 1]

    def move(nth):
        return {} if nth % 20 else {"start": chance.choice(times), "end": chance.choice(times)}

    path = loop(profile, 3000, move).save("page_size = 512")
    edit(path, f"UPDATE {KERNELS} SET end = start WHERE end = (1 << 62) - 1")
    check(path)


@pytest.mark.parametrize(
    "change",
    [
        f"DELETE FROM {KERNELS} WHERE rowid % 7 < 3 OR rowid BETWEEN 900 AND 1500",
        f"UPDATE {KERNELS} SET rowid = -rowid * rowid * rowid * 100000 WHERE rowid % 2",
        f"UPDATE {KERNELS} SET start = start % 1000, end = start % 1000 + 5",
        f"UPDATE {KERNELS} SET gridId = zeroblob(rowid % 200)",
        f"ALTER TABLE {KERNELS} ADD b; UPDATE {KERNELS} SET b = zeroblob(99 + rowid % 3 * 508)",
    ],
    ids=["holes", "sparse rowids", "no order", "a blob before", "overflow after"],
)
@pytest.mark.threads
def test_however_the_rows_are_stored(profile, change):
    path = loop(profile, 3000).save("page_size = 512")
    edit(path, change)
    check(path)


def test_more_headers_and_forms_than_are_remembered(profile):
    path = loop(profile, 1).save()
    widths = ", ".join(
        f"{column} = 1 << (rowid >> {2 * nth} & 3) * 9" for nth, column in enumerate(SHARED[3:9])
    )
    edit(
        path,
        f"""WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 36000)
            INSERT INTO {KERNELS} SELECT k.* FROM {KERNELS} k, n;
            UPDATE {KERNELS} SET start = start + rowid, end = end + rowid,
                                 gridX = 1 + rowid % 34000, {widths}""",
    )
    check(path)


@pytest.mark.threads
def test_calls_keep_their_thread_name_and_id(profile):
    chance = random.Random(3)
    for nth in range(3000):
        start, correlation = 1000 + 10 * nth, chance.choice([0, 2**32, 2**40]) + nth
        name, tid = chance.choice(["cudaLaunchKernel", "cuLaunchKernel"]), chance.choice([100, 356])
        profile.call(name, start, start + 5, correlation=correlation, tid=tid)
        profile.kernel("k", start + 6, start + 9, correlation=correlation)
    check(
        profile.save("page_size = 512"),
        "SELECT api, launch_tid, call_start_ns, correlation_id FROM kernel_launches",
        f"""SELECT value, globalTid - {global_id(100)}, start, correlationId
            FROM {CALLS} JOIN StringIds ON id = nameId ORDER BY start""",
    )
