"""The guide for coding agents: its commands run, and the names that it gives exist."""

import json
import re
import shlex
import shutil

import kstats
import pytest
from commands import output
from support.host import ROOT, tuples

pytestmark = pytest.mark.once
SKILL = (ROOT / "ext/python/kstats/SKILL.md").read_text(encoding="utf-8")


def test_the_flag_prints_it():
    assert output("--skill") == SKILL
    assert re.match(r"---\nname: kstats\ndescription: [^:\n]{50,1024}\n---\n", SKILL)


def keys_of(value):
    if isinstance(value, dict):
        return {*value, *keys_of([*value.values()])}
    return {key for each in value for key in keys_of(each)} if isinstance(value, list) else set()


def test_every_command_gives_what_its_section_speaks_of(simulated, tmp_path):
    shutil.copytree(simulated, tmp_path, dirs_exist_ok=True)
    sql = """SELECT subject FROM kstats_help UNION
             SELECT name FROM kstats_help WHERE subject = 'time_by' AND kind = 'hidden column'"""
    known = {"measure", "_pct"} | {name for (name,) in tuples(kstats.connect(), sql)}
    ran = 0
    for section in SKILL.split("\n## "):
        keys = set()
        for command in re.findall(r"^kstats .*", section, re.MULTILINE):
            printed = output(*shlex.split(command)[1:])
            ran += 1
            if "json" in command:
                assert keys_of(json.loads(printed)), command
                keys |= keys_of(json.loads(printed))
            else:
                assert len(printed.splitlines()) > 2, command
        named = set(re.findall(r"`(\w+)`", section)) - {"kstats"}
        assert named <= keys | known
    assert ran == SKILL.count("\nkstats ") > 10
