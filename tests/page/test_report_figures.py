"""The report shows what the tables give."""

import math
import os
import re
from collections import Counter

import pytest
from reading import Page, figures, heights, say, shown, styled, table, text
from support.host import error, real_profile_names, rows, shared, tuples, value

TIP = re.compile(r"(?:From )?(.+?)(?: to .+?)?: (\S+) launch")
STEP_TIP = re.compile(r"Step (\d+), (?:\w+, )?(\w+): (.+)")
PARTS = {"Compute": "compute_ns", "Idle": "idle_ns"}
PARTS |= {"Exposed communication": "exposed_comm_ns", "Exposed copies": "exposed_copy_ns"}


def select(db, sql, *parameters):
    """No rows, where a table refuses for want of data."""
    try:
        return rows(db, sql, *parameters)
    except db.OperationalError as refusal:
        if re.search("no (copy|NVTX|range|gap)|never idle", str(refusal)):
            return []
        raise


def chosen_steps(page):
    """The argument with which other tables look at what the page does."""
    return "steps = 'steady'" if "The mean step" in text(page.body.find("header")) else "1"


def check_steps(page, db, path):
    if chosen_steps(page) == "1":
        return
    header = page.body.find("header")
    steps = rows(db, "SELECT * FROM gpu_steps(?) WHERE steps = 'steady'", path)
    found = figures(header.find("figure"))
    for name, column in PARTS.items():
        time = " ".join(found.get(name, "0 ns").split()[:2])
        assert sum(step[column] for step in steps) / len(steps) == shown(time)
    every = rows(db, "SELECT * FROM gpu_steps(?)", path)
    if 1 < len(every) == max(step["step"] for step in every) <= 150:
        tips = [STEP_TIP.match(title.text).groups() for title in page["steps"].iter("title")]
        assert [(step["step"], step["state"], step["duration_ns"]) for step in every] == [
            (int(number), state, shown(time)) for number, state, time in tips
        ]


def check_findings(page, db, path):
    folder = path.removesuffix(os.path.basename(path))
    findings = rows(db, "SELECT * FROM profile_findings(?)", path)
    cards = page.cards("findings")
    for card, finding in zip(cards, findings[:20], strict=True):
        assert say(card, "summary") == finding["summary"]
        verb, _, share = say(styled(card, "stake")[0], "note").partition(" ")
        assert (verb == "saves") == (finding["saved_ns"] is not None)
        if verb == "takes":
            assert finding["impact_pct"] == shown(share)
        if styled(card, "gain"):
            title = re.sub(r"^\d\. ", "", say(card, "gain"))
            assert finding["advice"].startswith(f"{title}. {say(card, 'how')}")
        else:
            assert say(card, "advice") == finding["advice"]
        assert say(card, "evidence_sql") == finding["evidence_sql"].replace(folder, "")
        commands = [text(command) for command in styled(card, "next_command")]
        assert commands == ([finding["next_command"]] if finding["next_command"] else [])


def check_shares(page, db, path):
    shares = rows(db, f"SELECT * FROM kernel_share(?) WHERE {chosen_steps(page)}", path)
    lines = table(page["shares"])
    for line, share in zip(lines[:15], shares[:15], strict=True):
        assert line["Kernel"] == share["label"]
        assert share["share_pct"] == shown(line["Share"])
        assert share["cum_share_pct"] == shown(line["Running"])
        assert share["total_ns"] == shown(line["Total"])
    calls = sum(share["calls"] for share in shares)
    assert sum(int(line["Launches"].replace(",", "")) for line in lines) == calls
    [total] = re.findall(f"which is (.+) in {calls:,} launch", text(page["shares"].find("p")))
    assert sum(share["total_ns"] for share in shares) == shown(total)
    hot = [share["label"] for share in shares if share["cum_share_pct"] - share["share_pct"] < 80]
    assert text(page["shares"].find("p")).startswith(f"{len(hot):,} of {len(shares):,} kernel")
    assert [card.find("h3").text for card in page.cards("kernels")][: len(hot[:10])] == hot[:10]


def check_kernels(page, db, path):
    steps = chosen_steps(page)
    sql = f"SELECT * FROM kernel_stats(?) WHERE {steps}"
    stats = {row["label"]: row for row in rows(db, sql, path)}
    for card in page.cards("kernels"):
        kernel, found = stats[card.find("h3").text], figures(card)
        assert kernel["calls"] == shown(found["Launches"])
        for name in ("Min", "P50", "P90", "P95", "P99", "Max") if kernel["calls"] > 1 else ():
            assert kernel[f"{name.lower()}_ns"] == shown(found[name])
        if kernel["min_ns"] == kernel["max_ns"]:
            continue
        for chart, column in [("histogram", "low_ns"), ("trend", "start_ns")]:
            tips = [
                TIP.match(title.text).groups() for title in styled(card, chart)[0].iter("title")
            ]
            sql = f"SELECT {column}, calls FROM kernel_{chart}(?, ?) WHERE calls AND {steps}"
            assert tuples(db, sql, kernel["name"], path) == [tuple(map(shown, tip)) for tip in tips]
            assert len({edge for edge, _ in tips}) == len(tips)


def check_gpus(page, db, path):
    usages = rows(db, f"SELECT * FROM gpu_usage(?) WHERE {chosen_steps(page)}", path)
    for card, usage in zip(page.cards("gpus"), usages, strict=True):
        found = figures(card)
        assert text(card.find("h3")).startswith(f"GPU {usage['device']}")
        assert usage["span_ns"] == shown(found["Span"])
        for name, column in PARTS.items():
            assert 100 * usage[column] / usage["span_ns"] == shown(found.get(name, "0.0"))
        if len(usages) == 1:
            busy = heights(card, "copy") or heights(card, "comm") or heights(card, "compute")
            assert math.isclose(sum(busy) / len(busy), usage["busy_pct"], abs_tol=1)
    gaps, total = Counter(), Counter()
    for idle in select(db, f"SELECT * FROM gpu_idle(?) WHERE {chosen_steps(page)}", path):
        gaps[idle["cause"]] += idle["gaps"]
        total[idle["cause"]] += idle["total_ns"]
    lines = {line["Cause"].split("(")[1][:-1]: line for line in table(page["idle"])}
    assert gaps == {cause: shown(line["Gaps"]) for cause, line in lines.items()}
    assert total == {cause: shown(line["Total"]) for cause, line in lines.items()}


TABLES = {
    "copies": (
        "SELECT operation, source_kind, destination_kind, calls, bytes, total_ns, gb_per_s * 1e9 "
        "FROM memcpy_stats(?) WHERE {} LIMIT 20"
    ),
    "ranks": (
        "SELECT 'GPU ' || device || ', pid ' || pid, compute_ns, vs_median_pct, comm_ns, busy_pct, "
        "waited_ns, late_count FROM rank_stats(?) WHERE {} LIMIT 20"
    ),
}


def check_tables(page, db, path):
    for section, sql in TABLES.items():
        expected = select(db, sql.format(chosen_steps(page)), path)
        if section == "ranks" and len(expected) == 1:
            expected = []
        assert bool(styled(page[section], "empty")) == (not expected)
        for line, row in zip(table(page[section]), expected, strict=True):
            for cell, fact in zip(line.values(), row.values(), strict=True):
                if isinstance(fact, str):
                    assert cell.startswith(fact[:60])
                else:
                    assert fact == shown(cell)
    messages = tuples(db, "SELECT DISTINCT message FROM profile_warnings(?)", path)
    assert sorted((say(card, "message"),) for card in page.cards("warnings")) == sorted(messages)
    assert bool(styled(page.body.find("header"), "alert")) == bool(messages)


CHECKS = [check_steps, check_findings, check_shares, check_kernels, check_gpus, check_tables]


@pytest.mark.threads
@pytest.mark.parametrize("path", ["main", "rank*.sqlite"])
def test_the_simulated_profiles(simulated_db, path):
    page = Page(simulated_db, path)
    for check in CHECKS:
        check(page, simulated_db, path)


@pytest.mark.parametrize("name", [*real_profile_names("[!r]*"), "ranks4-*", "ranks8-*"])
def test_real_profiles(db, name):
    path = str(shared(f"profiles/{name}.sqlite"))
    if name == "v2026-no-kernel-table":
        assert "no GPU work" in error(db, "SELECT kstats_report(?)", path)
        return
    page = Page(db, path)
    for check in CHECKS:
        check(page, db, path)


def test_the_page_names_its_maker_early(simulated_db):
    version = value(simulated_db, "SELECT kstats_version()")
    tag = f'<meta name="generator" content="kstats {version}">'
    assert tag.encode() in Page(simulated_db).html.encode()[:1024]


@pytest.mark.threads
def test_threads_and_the_scan_change_nothing(simulated_db):
    pages = set()
    for setting in [("threads", 4), ("threads", 1), ("scan", "sql")]:
        tuples(simulated_db, "SELECT kstats_config(?, ?)", *setting)
        pages.add(Page(simulated_db, "rank*.sqlite").html)
    assert len(pages) == 1


def test_a_finding_links_to_its_kernels_charts(simulated_db):
    page = Page(simulated_db)
    links = list(page["findings"].iter("a"))
    assert len(links) >= 3
    for link in links + list(page["shares"].iter("a")):
        assert page[link.get("href")[1:]].find("h3").text == link.text


def test_the_title_leaves_out_the_folder(db, simulated):
    def title(name):
        return Page(db, simulated / name).body.find(".//h1").text

    assert title("profile.sqlite") == "profile.sqlite"
    assert title("rank?.sqlite") == "rank0.sqlite to rank3.sqlite"
    assert title("rank[12].sqlite") == "rank1.sqlite and rank2.sqlite"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("kstats_report(NULL)", "profile must be text"),
        ("kstats_report(7)", "profile must be text"),
        ("kstats_report('main' || char(0) || 'x')", "NUL"),
        ("kstats_report('befor')", "'befor'"),
        ("kstats_report('none*.sqlite')", "none*.sqlite"),
    ],
)
def test_a_bad_argument(simulated_db, call, cause):
    message = error(simulated_db, f"SELECT {call}")
    assert message.startswith("kstats_report: ")
    assert cause in message
