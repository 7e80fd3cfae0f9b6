"""plugin.test says which of these are to fail."""

import unittest

import ops
import pytest


def test_fails():
    ops.launch(ops.LIMIT, 5)


def test_next():
    ops.launch(ops.LIMIT, 0)
    ops.synchronize()


def test_fails_in_a_wait():
    ops.launch(ops.LIMIT, 6)
    ops.synchronize()


def test_expects_it():
    with pytest.raises(RuntimeError):
        ops.launch(ops.LIMIT, 9)
        ops.synchronize()


def test_fails_by_itself():
    raise ValueError("no kernel's fault")


@pytest.mark.xfail(strict=True)
def test_known_to_fail():
    ops.launch(ops.LIMIT, 9)


@pytest.fixture
def broken():
    ops.launch(ops.LIMIT, 7)


def test_with_fixture(broken):
    ops.synchronize()


class Case(unittest.TestCase):
    def test_in_a_class(self):
        ops.launch(ops.LIMIT, 8)


def test_loses_the_context():
    ops.launch(ops.FAULT, 16)


def test_after_the_loss():
    ops.synchronize()
