"""Java programs to watch, and the VM's own log of a run."""
import functools
import itertools
import re
import zipfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from harness import BUILD, WORKLOADS, Word, run, runtime, subject


@functools.cache
def classes() -> Path:
    """The compiled workloads. Call it before going into QEMU, which cannot write there."""
    folder = BUILD / "tests" / "java"
    sources = sorted((WORKLOADS / "java").glob("*.java"))
    made = [folder / f"{source.stem}.class" for source in sources]
    if not all(new.exists() and new.stat().st_mtime >= old.stat().st_mtime
               for old, new in zip(sources, made)):
        run(subject("jdk-debian") / "bin" / "javac", "-d", folder, *sources)
    return folder


def java(jdk: str, *words: Word) -> list[Word]:
    """A command such as java("jdk-21", "-Xbatch", "Traps")."""
    return [runtime(jdk), "-cp", classes(), *words]


def javac(jdk: str, module: str, folder: Path, *flags: str) -> list[Word]:
    """A command that compiles one of a conda JDK's own modules within the folder."""
    sources = folder / module
    if not sources.exists():
        with zipfile.ZipFile(subject(jdk) / "lib/jvm/lib/src.zip") as archive:
            archive.extractall(folder, [name for name in archive.namelist()
                                        if name.startswith(f"{module}/")])
    files = sorted(file for file in sources.rglob("*.java") if file.name != "module-info.java")
    return [subject(jdk) / "bin" / "javac", *(f"-J{flag}" for flag in flags), "-nowarn",
            "-proc:none", "--patch-module", f"{module}={sources}",
            "-d", folder / f"{module}.classes", *files]


def log_flags(path: Path) -> list[str]:
    return ["-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation", f"-XX:LogFile={path}"]


def function_of(method: str) -> str:
    """Our name for the log's `java.lang.String hashCode ()I`."""
    holder, name = method.split()[:2]
    return f"{re.sub('/0x.*', '', holder).replace('/', '.')}::{name}"


class Log:
    """What the VM logged under log_flags()."""

    def __init__(self, path: Path) -> None:
        self.compiles: Counter[tuple[str, str]] = Counter()  # by function and tier
        self.code_bytes: Counter[tuple[str, str]] = Counter()
        self.osr = 0
        self.traps: Counter[tuple[str, ...]] = Counter()  # by reason, action and frames
        self.invalidated: Counter[tuple[str, ...]] = Counter()  # by frames
        # The VM's own part comes first. The compilers' parts are large, and may be cut short.
        with path.open(errors="replace") as file:
            text = "".join(itertools.takewhile(lambda line: line != "</tty>\n", file))
        for event in ElementTree.fromstring(text[text.index("<tty>"):] + "</tty>"):
            frames = tuple(function_of(frame.attrib["method"]) for frame in event.iter("jvms"))
            fields = event.attrib
            if event.tag == "nmethod" and fields.get("compiler"):
                key = function_of(fields["method"]), fields["compiler"]
                self.compiles[key] += 1
                self.code_bytes[key] += int(fields["stub_offset"]) - int(fields["insts_offset"])
                self.osr += fields.get("compile_kind") == "osr"
            elif event.tag == "uncommon_trap":
                self.traps[(fields["reason"], fields["action"], *frames)] += 1
            elif event.tag == "deoptimized":
                self.invalidated[frames] += 1
