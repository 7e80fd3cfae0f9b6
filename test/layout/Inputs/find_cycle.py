"""Fails if the parts of the project depend on each other in a cycle, and prints one such cycle.

usage: find_cycle.py objects OBJECT_FOLDER SOURCE_FOLDER
         An object file depends on another if it uses a symbol that the other defines.
       find_cycle.py folders ROOT FOLDER...
         A folder depends on another if one of its files includes one of the other's. Each FOLDER is relative to ROOT,
         and each folder directly in it is a part of its own, except under include/.
"""

import graphlib
import itertools
import re
import subprocess
import sys
from pathlib import Path

# For each part, the parts that it depends on, each with one reason why.
Dependencies = dict[str, dict[str, str]]

SOURCE_SUFFIXES = {".h", ".cpp", ".cu", ".cuh", ".def", ".inc"}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def symbols(object_file: Path, kinds: str) -> list[str]:
    """The global symbols that nm marks with one of the letters in `kinds`."""
    listing = subprocess.run(["nm", "-gC", object_file], stdout=subprocess.PIPE, text=True, check=True).stdout
    return re.findall(rf"^[0-9a-f ]+ [{kinds}] (.+)$", listing, re.MULTILINE)


def object_dependencies(objects: Path, sources: Path) -> Dependencies:
    files = {str(path.relative_to(objects).with_suffix("")): path for path in sorted(objects.rglob("*.o"))}
    # A build tree keeps the object of a source that has been removed.
    files = {name: path for name, path in files.items() if (sources / name).exists()}
    # Weak and unique definitions are left out: each object that uses an inline function or a template has its own.
    definers = {symbol: name for name, path in files.items() for symbol in symbols(path, "BDRT")}
    return {
        name: {definers[symbol]: f"uses {symbol}" for symbol in symbols(path, "Uvw") if symbol in definers}
        for name, path in files.items()
    }


def part_of(file: Path) -> str:
    return "include" if file.parts[0] == "include" else str(Path(*file.parent.parts[:2]))


def folder_dependencies(root: Path, folders: list[str]) -> Dependencies:
    files = sorted(path for name in folders for path in (root / name).rglob("*") if path.suffix in SOURCE_SUFFIXES)
    graph: Dependencies = {}
    for file in files:
        own = part_of(file.relative_to(root))
        needed = graph.setdefault(own, {})
        for name in INCLUDE.findall(file.read_text()):
            places = ((folder / name).resolve() for folder in (file.parent, root, root / "include"))
            found = next((place for place in places if place.is_file() and place.is_relative_to(root)), None)
            if found and (other := part_of(found.relative_to(root))) != own:
                needed[other] = f"{file.name} includes {name}"
    return graph


def main() -> int:
    match sys.argv[1:]:
        case ["objects", objects, sources]:
            graph = object_dependencies(Path(objects), Path(sources))
        case ["folders", root, *folders]:
            graph = folder_dependencies(Path(root).resolve(), folders)
        case _:
            sys.exit(__doc__)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        print("a cycle:")
        for user, used in itertools.pairwise(reversed(error.args[1])):
            print(f"  {user} -> {used}: {graph[user][used]}")
        return 1
    print(f"no cycle among {len(graph)} parts with {sum(map(len, graph.values()))} dependencies")
    return 0


if __name__ == "__main__":
    sys.exit(main())
