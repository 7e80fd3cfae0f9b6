"""Talks to running benchmark programs. programs/harness.h describes the protocol."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time

Reply = dict[str, float]


class BenchError(Exception):
    """Something could not be measured."""


def end_group(process: "subprocess.Popen[bytes]") -> None:
    """Ends a process that was started in a session of its own, and its children."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    # A process that is stuck inside the driver cannot be reaped.
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(10)


class Worker:
    """One process. Once it has died or timed out, every request raises BenchError at once."""

    def __init__(self, command: list[str], environment: dict[str, str], timeout: float) -> None:
        self.timeout = timeout
        self.unread = b""
        self.chatter = ""
        self.death = ""
        self.stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed by close)
        self.started_at = time.monotonic()
        try:
            self.process = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.stderr,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            self.stderr.close()
            raise BenchError(f"cannot start {command[0]}: {error.strerror}") from error
        assert self.process.stdin and self.process.stdout
        self.stdin, self.stdout = self.process.stdin, self.process.stdout

    def send(self, word: str, number: int) -> None:
        # If the process is gone, receive says so.
        with contextlib.suppress(BrokenPipeError):
            self.stdin.write(f"{word} {number}\n".encode())

    def receive(self, extra_seconds: float = 0) -> Reply:
        deadline = time.monotonic() + self.timeout + extra_seconds
        while True:
            line = self.read_line(deadline)
            kind, _, rest = line.partition(" ")
            if kind == "reply":
                return {name: float(value) for name, value in (pair.split("=") for pair in rest.split())}
            if kind == "error":
                raise BenchError(rest + self.chatter[:300])
            self.chatter += "\n" + line

    def ask(self, word: str, number: int = 0, extra_seconds: float = 0) -> Reply:
        self.send(word, number)
        return self.receive(extra_seconds)

    def read_line(self, deadline: float) -> str:
        while not self.death and b"\n" not in self.unread:
            if not select.select([self.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
                self.give_up("it did not answer in time")
            elif chunk := os.read(self.stdout.fileno(), 4096):
                self.unread += chunk
            else:
                self.give_up(f"it ended with status {self.wait()}")
        if self.death:
            raise BenchError(self.death)
        line, _, self.unread = self.unread.partition(b"\n")
        return line.decode(errors="replace")

    def wait(self) -> int | None:
        """The exit status, or None if the process is still running after the time-out."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(self.timeout)
        return self.process.returncode

    def give_up(self, reason: str) -> None:
        if self.process.poll() is None:
            end_group(self.process)
        self.stderr.seek(0)
        self.death = f"{reason}{self.chatter[:300]}\n{self.stderr.read(500).decode(errors='replace')}".strip()

    def run_on(self, cores: set[int]) -> None:
        """Moves the main thread only, so that the driver's and culprit's own threads do not compete with it."""
        with contextlib.suppress(OSError):
            os.sched_setaffinity(self.process.pid, cores)

    def close(self) -> str:
        """Waits for the process to end. Returns what was wrong with that, unless a request has already said so."""
        self.stdin.close()
        problem = ""
        if not self.death and (status := self.wait()) != 0:
            self.give_up("it did not end in time" if status is None else f"it ended with status {status}")
            problem = self.death
        self.stdout.close()
        self.stderr.close()
        return problem
