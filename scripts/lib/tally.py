"""Adds up test results, prints "N passed, N failed", and fails unless all of some tests passed.

Reads a directory of Meson's test logs (*.json), pytest's reports (*.xml), and the names of the
steps that failed (*.failed), each of which counts as one failure if its report shows none.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def count_meson_log(path: Path) -> Counter[str]:
    """Counts each test of a cmocka program, and any other program as one test."""
    counts: Counter[str] = Counter()
    for line in path.read_text(encoding="utf-8").splitlines():
        program = json.loads(line)
        started = len(re.findall(r"^\[ RUN +\]", program["stdout"], re.MULTILINE))
        passed = len(re.findall(r"^\[ +OK \]", program["stdout"], re.MULTILINE))
        if program["result"] == "OK":
            counts["passed"] += passed if started else 1
            counts["skipped"] += started - passed
        elif program["result"] == "SKIP":
            counts["skipped"] += 1
        else:
            counts["passed"] += passed
            counts["failed"] += max(1, started - passed)
    return counts


def count_pytest_report(path: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(path).iter("testcase"):
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            counts["failed"] += 1
        else:
            counts["skipped" if "skipped" in outcomes else "passed"] += 1
    return counts


def main(results: Path) -> int:
    reports = {path.stem: count_meson_log(path) for path in results.glob("*.json")}
    reports |= {path.stem: count_pytest_report(path) for path in results.glob("*.xml")}
    for path in sorted(results.glob("*.failed")):
        print(f"Failed: {path.stem}")
        report = reports.setdefault(path.stem, Counter())
        report["failed"] = max(1, report["failed"])

    total: Counter[str] = sum(reports.values(), Counter())
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return 0 if total["passed"] and not total["failed"] else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
