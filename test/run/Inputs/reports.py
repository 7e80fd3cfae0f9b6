"""Prints a summary of report files, having checked that each line is one whole JSON report."""

import json
import sys
from pathlib import Path

reports = [json.loads(line) for name in sys.argv[1:] for line in Path(name).read_text("utf-8").splitlines()]
print(
    f"{len(reports)} reports, {len({report['message'] for report in reports})} different, in {len(sys.argv) - 1} files"
)
for key, value in reports[0].items():
    print(f"{key}: {json.dumps(value)}")
print(f"{len(reports[0].get('blocks', []))} blocks listed")
