"""The counts, the goals that they are held to, and the page that shows them."""

import collections
import textwrap
from importlib.metadata import version
from pathlib import Path

from zoo.tolerance import CPU_ERRORS, RESIDUE, TOLERANCE

OUTCOMES = {
    "pass": "match",
    "wrong": "wrong value",
    "raises": "raises",
    "crash": "crash",
    "hang": "timeout",
    "none": "does not run on the CPU",
}
GOAL = 98
LEAST = {"transformers": 120, "timm": 40}
TEMPLATE = Path(__file__).with_name("page.md")


def table(*rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def page(entries, results):
    groups = collections.defaultdict(list)
    for name, entry in sorted(entries.items()):
        groups[entry.group].append(name)
    counts, matches = [], []
    for group, names in sorted(groups.items()):
        outcomes = [results[name].outcome for name in names]
        counts.append([group, len(names), *map(outcomes.count, OUTCOMES)])
        listed = ", ".join(name.removeprefix("timm.") for name in names if results[name].outcome == "pass")
        matches.append(textwrap.fill(f"**{group}:** {listed}.", 120, break_on_hyphens=False))
    exceptions = [
        [name, OUTCOMES[result.outcome], "{1}: `{2}`".format(*result.failures[0]).replace("|", "\\|")]
        for name, result in sorted(results.items())
        if result.outcome != "pass"
    ]
    matched = [result for result in results.values() if result.outcome == "pass"]
    ran = sum(result.outcome != "none" for result in results.values())
    rules = collections.Counter(rule for result in matched for _, rule in result.exceptions)
    return TEMPLATE.read_text().format(
        **{package: version(package).partition("+")[0] for package in ("transformers", "timm", "torch")},
        counts=table(["Models", "Chosen", *(title[0].upper() + title[1:] for title in OUTCOMES.values())], *counts),
        ran=ran,
        matched=len(matched),
        # Rounded down, so that a figure never seems to meet a goal that it misses.
        share=1000 * len(matched) // max(ran, 1) / 10,
        wrong=sum(result.outcome == "wrong" for result in results.values()),
        goal=GOAL,
        exceptions=table(["Model", "Outcome", "Reason"], *exceptions) if exceptions else "None.",
        matches="\n\n".join(matches),
        direct=sum(result.samples for result in matched) - rules.total(),
        rules=rules,
        tolerance=TOLERANCE,
        residue=RESIDUE,
        cpu_errors=CPU_ERRORS,
    )


def missed_goals(entries, results):
    ran = {name: result.outcome for name, result in results.items() if result.outcome != "none"}
    missed = [f"{name} gives a wrong value" for name, outcome in ran.items() if outcome == "wrong"]
    if 100 * list(ran.values()).count("pass") < GOAL * len(ran):
        missed.append(f"fewer than {GOAL}% match")
    for library, least in LEAST.items():
        if sum(entries[name].group.startswith(library) for name in ran) < least:
            missed.append(f"fewer than {least} of {library} run on the CPU")
    return missed


def publish(path, entries, results):
    """Writes the page, prints the goals that are missed, and returns an exit status."""
    if waiting := entries.keys() - results.keys():
        raise SystemExit(f"{len(waiting)} models have no result yet, such as {min(waiting)}: run tests/zoo first")
    results = {name: results[name] for name in entries}
    path.write_text(page(entries, results))
    missed = missed_goals(entries, results)
    print(f"wrote {path}", *missed, sep="\n")
    return int(bool(missed))
