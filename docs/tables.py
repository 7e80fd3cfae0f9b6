#!/usr/bin/env python3
"""Writes the manual's tables from the .def files that the code is built from.

A page marks a table with the lines `<!-- table: NAME -->` and `<!-- end of table -->`. What lies between is replaced.
"""

import argparse
import ast
import difflib
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
REGION = re.compile(r"^(<!-- table: (\S+) -->\n)(?:(?!<!-- table: ).)*?^(<!-- end of table -->)", re.M | re.S)
TOKEN = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|\w+|\S', re.S)


def read_rows(path: str, macro: str) -> list[list[str]]:
    """The arguments of each use of `macro`. String literals are decoded, and joined as C++ joins them."""
    rows: list[list[str]] = []
    depth, previous = 0, ""
    for token in TOKEN.findall((ROOT / path).read_text(encoding="utf-8")):
        if token.startswith(("//", "/*")):
            continue
        if depth == 0:
            if token == "(" and previous == macro:
                rows.append([""])
                depth = 1
        elif depth == 1 and token == ",":
            rows[-1].append("")
        else:
            depth += {"(": 1, ")": -1}.get(token, 0)
            if depth:
                rows[-1][-1] += ast.literal_eval(token) if token.startswith('"') else token
        previous = token
    if depth or not rows:
        sys.exit(f"{path}: cannot read the rows of {macro}")
    return rows


def code(*names: str) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "|" + "".join(" " + cell.replace("|", r"\|") + " |" if cell else " |" for cell in cells) + "\n"

    return line(headings) + "|---" * len(headings) + "|\n" + "".join(map(line, rows))


def site_kinds() -> list[list[str]]:
    return read_rows("include/culprit/detail/kinds.def", "CULPRIT_SITE_KIND")


def device_sites() -> str:
    rows = [
        [written, code(error) + (f". {remark}" if remark else "")]
        for _name, _word, _side, error, _code, written, remark in site_kinds()
        if written
    ]
    return table(["in device code", "raises"], rows)


def site_words() -> str:
    return f"`kind` is one of {code(*dict.fromkeys(word for _name, word, *_ in site_kinds()))}.\n"


def error_classes() -> str:
    # The base of them all is never thrown itself, so errors.def has no row for it.
    rows = [[code("error"), code("std::runtime_error"), "", code("report()", "code()", "context_alive()")]]
    for name, base, raised_for, adds in read_rows("include/culprit/detail/errors.def", "CULPRIT_ERROR_CLASS"):
        rows.append([code(name), code(base), raised_for, adds])
    return table(["class", "base", "raised for", "adds"], rows)


def options() -> str:
    rows = [
        [code(name), code(default) if default else "none", meaning]
        for name, _type, default, _valid, meaning in read_rows("common/options.def", "CULPRIT_OPTION")
    ]
    return table(["option", "default", "meaning"], rows)


def calls_with_role(role: str) -> dict[str, list[str]]:
    """The calls that a program can name, by what they cover."""
    effects = read_rows("common/effects.def", "CULPRIT_EFFECT")
    covered = {effect: covers for effect, own_role, covers in effects if own_role == role}
    groups: dict[str, list[str]] = {}
    for name, _suffix, effect, *_ in read_rows("common/calls.def", "CULPRIT_CALL"):
        if effect in covered and not name.startswith("__") and not name.endswith("_v2"):
            groups.setdefault(covered[effect], []).append(name)
    return groups


def waits() -> str:
    return table(["covers", "calls"], ([covers, code(*names)] for covers, names in calls_with_role("wait").items()))


def launches() -> str:
    names = [name for group in calls_with_role("launch").values() for name in group]
    # cudaLaunchKernelEx is a template in the toolkit's header, so calls.def has only the function that it calls.
    return f"A launch is a `<<<>>>`, or a call of one of {code(*sorted([*names, 'cudaLaunchKernelEx']))}.\n"


TABLES: dict[str, Callable[[], str]] = {
    make.__name__: make for make in (device_sites, site_words, error_classes, options, waits, launches)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; print what would change, and fail if any")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs", help="the folder of the pages")
    arguments = parser.parse_args()

    pages = {page: page.read_text(encoding="utf-8") for page in sorted(arguments.docs.glob("*.md"))}
    marked = {region[2] for text in pages.values() for region in REGION.finditer(text)}
    if unknown := marked - TABLES.keys():
        sys.exit(f"no such table: {', '.join(sorted(unknown))}")
    if unused := TABLES.keys() - marked:
        sys.exit(f"no page has both marks of: {', '.join(sorted(unused))}")

    is_stale = False
    for page, old in pages.items():
        new = REGION.sub(lambda region: f"{region[1]}\n{TABLES[region[2]]()}\n{region[3]}", old)
        if new == old:
            continue
        if arguments.check:
            sys.stdout.writelines(difflib.unified_diff(old.splitlines(True), new.splitlines(True), str(page), "wanted"))
            is_stale = True
        else:
            page.write_text(new, encoding="utf-8")
    if is_stale:
        print("the manual's tables are out of date: run docs/tables.py", file=sys.stderr)
    return int(is_stale)


if __name__ == "__main__":
    sys.exit(main())
