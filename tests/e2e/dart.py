"""The Dart programs that tests and benchmarks run."""
import functools
from pathlib import Path

from harness import BUILD, WORKLOADS, Word, run, subject

SOURCES = WORKLOADS / "dart"


def dartvm(name: str) -> Path:
    return subject(name) / "bin" / "dartvm"


@functools.cache
def kernel(name: str, program: str = "small") -> Path:
    """A workload as a kernel file, which dartvm starts without its front end.

    It is kept in the build folder, so that a virtual machine finds it there.
    """
    source = SOURCES / f"{program}.dart"
    path = BUILD / "workloads" / f"{program}-{name}.dill"
    if not path.exists() or path.stat().st_mtime < source.stat().st_mtime:
        path.parent.mkdir(parents=True, exist_ok=True)
        run(subject(name) / "bin" / "dart", "--suppress-analytics", "compile", "kernel",
            "-o", path, source)
    return path


def analyser(name: str, scratch: Path, library: str) -> list[Word]:
    """What dartvm needs to run the SDK's analyser on one of its own libraries.

    Run it with HOME set to the scratch folder. It finds warnings, and so exits with 1.
    """
    sdk = scratch / "sdk"
    sdk.mkdir()
    (sdk / "lib").symlink_to(subject(name) / "lib")
    (sdk / "version").write_text(name.removeprefix("dart-") + ".0\n")  # conda leaves it out
    return [subject(name) / "bin" / "snapshots" / "analysis_server.dart.snapshot",
            "--dart-sdk", sdk, "--suppress-analytics", "--train-using", sdk / "lib" / library]
