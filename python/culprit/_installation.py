"""Where the native parts of culprit are."""

from pathlib import Path


def prefix() -> Path:
    """The folder with bin, include and lib. A wheel has them in this package; elsewhere the package is in lib."""
    package = Path(__file__).absolute().parent
    return package if (package / "bin").is_dir() else package.parents[3]


def tool() -> str:
    return str(prefix() / "bin" / "culprit")
