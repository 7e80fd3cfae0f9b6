"""Prints a summary of report files, having checked that each line is one whole JSON report."""

import json
import sys
from pathlib import Path

reports = [json.loads(line) for name in sys.argv[1:] for line in Path(name).read_text("utf-8").splitlines()]
# On a GPU, which thread is reported differs from run to run.
different = {json.dumps(report.get("values")) for report in reports}
print(f"{len(reports)} reports, {len(different)} different, in {len(sys.argv) - 1} files")
for key, value in reports[0].items():
    print(f"{key}: {json.dumps(value)}")
print(f"{len(reports[0].get('blocks', []))} blocks listed")
