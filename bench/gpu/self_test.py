#!/usr/bin/env python3
"""Tests the benchmark's own logic against scripted programs. It needs no GPU and no compiler."""

import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import chart
import code_section
import host_sections
import kernel_sections
import memory_sections
import pytorch_section
import results
import run
from builds import BOUNDS, DEFERRED, IMITATION, NATIVE, NONE, PYTORCH, STATUS, TRAP, Toolchain, Variant
from turns import Bench

PROGRAM = """#!{python}
import os, sys, time
for line in sys.stdin:
    word, number = line.split()
    {quirk}
    print("reply us={us} percent={us} hash=7", flush=True)
"""


class SectionTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.section = results.Section("a & b")
        self.bench = Bench(Toolchain("", "", "sm_90", Path(folder.name)), self.section, timeout=3, small=True)

    def script(self, program: str, variant: Variant, us: float, quirk: str = "pass") -> None:
        path = self.bench.tools.output(program, variant)
        path.write_text(PROGRAM.format(python=sys.executable, us=us, quirk=quirk))
        path.chmod(0o755)

    def verdicts(self) -> list[str]:
        return [target.verdict() for target in self.section.targets]

    def test_variants_that_fail_do_not_take_the_others_along(self) -> None:
        self.script("launch", NATIVE, 4)
        self.script("launch", DEFERRED, 4.1)
        self.script("launch", TRAP, 4, "if word == 'loop': sys.exit('crashed')")
        self.script("launch", PYTORCH, 4, "if word == 'loop': time.sleep(60)")
        self.script("launch", STATUS, 4, "if word == 'loop': print('error refused', flush=True); continue")
        host_sections.launch(self.bench)
        self.assertEqual(self.verdicts(), ["met", "MISSED"])
        self.assertAlmostEqual(self.section.targets[0].value or 0, 1.025)
        errors = sorted(self.section.errors)
        self.assertEqual(len(errors), 4)
        self.assertRegex(errors[0], "PyTorch-style: loop: it did not answer in time")
        self.assertRegex(errors[1], "bare trap: loop: it ended with status 1\ncrashed")
        self.assertRegex(errors[2], "no checks: launch_none did not build")
        self.assertRegex(errors[3], "status array: loop: refused")

    def test_a_wrong_output_is_not_timed_or_averaged_away(self) -> None:
        self.script("kernels", NATIVE, 100)
        self.script("kernels", DEFERRED, 50, "if word == 'scan': print('reply hash=8', flush=True); continue")
        kernel_sections.kernels(self.bench)
        self.assertEqual(self.verdicts(), ["NOT MEASURED", "NOT MEASURED", "met", "NOT MEASURED", "MISSED"])
        ours = self.section.tables["over_native"].rows[DEFERRED.label]
        self.assertEqual(ours, {kernel: 0.5 for kernel in kernel_sections.KERNELS if kernel != "scan"})

    def test_a_pytorch_step_counts_only_if_its_failure_is_raised(self) -> None:
        def run_script(tools: Toolchain, program: str, variant: Variant) -> list[str]:
            return [str(tools.built(program, variant))]

        self.script("extension", NATIVE, 100)
        unseen = "if word == 'fail': print('error the failure was not raised', flush=True); continue"
        for us, quirk, verdict in ((102, "pass", "met"), (104, "pass", "MISSED"), (100, unseen, "NOT MEASURED")):
            self.script("extension", DEFERRED, us, quirk)
            with mock.patch.object(Toolchain, "run_command", run_script):
                pytorch_section.pytorch(self.bench)
            self.assertEqual(self.verdicts(), [verdict])

    def test_without_pytorch_its_section_is_skipped(self) -> None:
        with mock.patch("importlib.util.find_spec", return_value=None):
            run.run_section(run.SECTIONS["pytorch"], self.bench)
        self.assertEqual(self.section.errors, [])
        self.assertIn("Skipped: PyTorch is not installed", results.format_section("pytorch", self.section))
        self.assertIn("SKIPPED", results.format_targets({"pytorch": self.section}))

    def test_an_idle_program_is_judged_under_each_check(self) -> None:
        self.script("idle", NATIVE, 0.1)
        busy = "if 'check=sync' in os.environ['CULPRIT_OPTIONS']: print('reply percent=2', flush=True); continue"
        self.script("idle", DEFERRED, 0.5, busy)
        host_sections.idle(self.bench)
        self.assertEqual(self.verdicts(), ["MISSED", "met"])

    def test_saved_results_can_be_charted(self) -> None:
        for variant, us in ((NONE, 80), (NATIVE, 100), (DEFERRED, 88)):
            self.script("kernels", variant, us)
        kernel_sections.kernels(self.bench)
        self.assertEqual(self.verdicts(), ["met"] * 5)
        path = self.bench.tools.folder / "results.json"
        results.save({"kernels": self.section}, path)
        self.assertEqual(results.load(path), {"kernels": self.section})
        words = list(ElementTree.fromstring(chart.draw(results.load(path))).itertext())
        self.assertIn("1.25×", words)
        self.assertIn("0.88×", words)


class ArithmeticTest(unittest.TestCase):
    def test_largest_block(self) -> None:
        blocks = [code_section.largest_block(registers) for registers in (10, 64, 65, 72, 73, 128, 255)]
        self.assertEqual(blocks, [1024, 1024, 896, 896, 768, 512, 256])

    def test_ptx_is_compared_whatever_its_place_in_the_file(self) -> None:
        def kernel(place: int, body: str) -> dict[str, str]:
            return code_section.parse_ptx(f".entry _Z1kv()\n{{\n$L__BB{place}_1:\n{body}\n}}\n.func f() {{ {place} }}")

        self.assertEqual(kernel(0, "ret;"), kernel(3, "ret;"))
        self.assertNotEqual(kernel(0, "ret;"), kernel(0, "exit;"))

    def test_the_drivers_own_growth_is_not_charged_to_bounds(self) -> None:
        few = {IMITATION: 4.0, BOUNDS: 5.0}
        self.assertEqual(memory_sections.growth_with_live(few, {IMITATION: 40, BOUNDS: 41}), 1)
        self.assertEqual(memory_sections.growth_with_live(few, {IMITATION: 4, BOUNDS: 10}), 2)


if __name__ == "__main__":
    unittest.main()
