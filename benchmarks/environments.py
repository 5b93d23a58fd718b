"""The two virtual environments: the checkout as a user would install it, and toolong."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent
BENCH = CHECKOUT / ".venv-bench"
TOOLONG_HOME = CHECKOUT / ".venv-toolong"  # its own, since toolong pins an older Textual

PYTHON = BENCH / "bin/python"
REVIEWTOP = BENCH / "bin/reviewtop"
TOOLONG = TOOLONG_HOME / "bin/tl"


def inside_bench() -> bool:
    return Path(sys.prefix).resolve() == BENCH.resolve()


def prepare() -> None:
    print("installing…", file=sys.stderr)
    _create(TOOLONG_HOME, "toolong>=1.5,<2")
    _create(BENCH, "hatchling>=1.25,<2")
    # pip always reinstalls a folder. The build backend is kept at hand to make that quick.
    _install(BENCH, "--no-build-isolation", str(CHECKOUT))


def version(home: Path, package: str) -> str:
    metadata = next(home.glob(f"lib/*/site-packages/{package}-*.dist-info"))
    return metadata.stem.partition("-")[2]


def _create(home: Path, requirement: str) -> None:
    receipt = home / "installed"
    if not receipt.exists() or receipt.read_text() != requirement:
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        _install(home, requirement)
        receipt.write_text(requirement)


def _install(home: Path, *arguments: str) -> None:
    # Without compiled bytecode, start-up takes twice as long.
    pip = [f"{home}/bin/python", "-m", "pip", "install", "--compile", "--disable-pip-version-check"]
    result = subprocess.run([*pip, *arguments], capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"Installing into {home} failed:\n{result.stdout}{result.stderr}")
