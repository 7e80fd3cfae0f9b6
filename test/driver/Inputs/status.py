"""Runs a command, and prints its exit status, or minus the signal that ended it."""

import subprocess
import sys

print("status", subprocess.run(sys.argv[1:], check=False).returncode)
