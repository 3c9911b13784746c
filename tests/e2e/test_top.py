"""`top`, driven through tmux as a user would."""
import os
import re
import select
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from harness import EXAMPLE_JIT, JITSNOOP, TIMEOUT, WORKLOADS, Process, each, jitsnoop, run
from harness import runtime, wait_until
from toy import TOY


class Terminal:
    """A tmux server of its own, with jitsnoop in its one pane."""

    def __init__(self, folder):
        self.folder = folder
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-S", folder / "socket"]

    def ask(self, *words):
        return run(*self.tmux, *words).stdout

    def start(self, *words, size=(80, 24), **environment):
        settings = {"LC_ALL": "C.UTF-8", "TMPDIR": self.folder, "NO_COLOR": ""} | environment
        command = ["env", *(f"{name}={value}" for name, value in settings.items()),
                   JITSNOOP, "top", "-i", "0.2", *words]
        script = ('trap : INT; ulimit -c 0; stty -g >before; '
                  'sh -c \'echo $$ >pid; exec "$@"\' sh ' + shlex.join(map(str, command)) +
                  '; status=$?; stty -g >after; echo "status $status"; read -r _')
        self.ask("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self.folder,
                 "sh", "-c", script)

    def screen(self, *options):
        return self.ask("capture-pane", "-p", *options)

    def expect(self, pattern, *keys):
        """Presses the keys, and waits for the screen to match."""
        if keys:
            self.ask("send-keys", *keys)
        try:
            return wait_until(lambda: re.search(pattern, self.screen(), re.M), pattern, 60)
        except AssertionError:
            pytest.fail(f"no {pattern!r} in:\n{self.screen()}")

    def expect_restored(self, status, *keys):
        """Returns all that was printed after the live screen."""
        self.expect(f"^status {status}$", *keys)
        assert (self.folder / "before").read_text() == (self.folder / "after").read_text()
        flags = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
        assert self.ask("display-message", "-p", flags) == "0 1 0\n"
        return self.screen("-S", "-")

    def pid(self):
        return int((self.folder / "pid").read_text())


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    with Process(*terminal.tmux, "-D"):
        wait_until((tmp_path / "socket").exists, "tmux")
        yield terminal


@pytest.fixture
def toy():
    """It compiles 100 times for each line of input."""
    with Process(TOY, "deopts=1", "wait", "compile", "wait", "compile", "wait") as process:
        process.wait_for("ready")
        yield process


def watch(terminal, toy, *words, **options):
    terminal.start("-p", toy.pid, *words, **options)
    terminal.expect("q quit")
    toy.send()
    terminal.expect(r"^toy +100 ")


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
def test_every_screen_has_the_figures(terminal, toy, size):
    watch(terminal, toy, "--detail", "code", size=size)
    terminal.expect(r"^Compiling took(.*\n)+deopt-loop: (.*\n)+Warm-up")
    terminal.expect(r"^  phase1 +100 .* 97.7 KiB")
    terminal.expect(r"^phase\d: time of a run +phase\d: allocated in a run\n.*100 \|█+", "Down")
    terminal.expect(r"^toy +usdt .* 100 .* 100 ", "1")
    terminal.expect(r" 20 .* 20 .*toy +function3 +toy.js:4$", "Tab", "Tab")
    terminal.expect(r"^ +20  eager +wrong type +inlined +library.js:7:3", "Right")
    terminal.expect(r"^COUNT +20 (.*\n)+  inlined into function\d \(toy.js:10\d:5\)", "Enter")
    terminal.expect(r"400 B +50.0% +100 +4 B +toy +tag1", "5")
    terminal.expect(r"^KIND +deopt-loop\nMESSAGE +function\d", "6", "Enter")
    terminal.expect(r"^Keys(.*\n)+Columns of Findings", "?")
    assert "Functions by compile time" in terminal.expect_restored(0, "q")


def test_sorting_and_filtering(terminal, toy):
    watch(terminal, toy, size=(120, 24))
    terminal.expect(r"FUNCTION▲.*\n.*function0.*\n.*function1", "3", "<", "<")
    terminal.expect(r"FUNCTION▼.*\n.*function4.*\n.*function3", "r")
    terminal.expect(r'FUNCTION.*\n.*function2.*\n(.*\n)*-- 1 of 1 with "ION2"',
                    "/", "ION2", "Enter")
    terminal.expect('No row has "ION2q"', "/", "q")
    terminal.expect("-- 1 of 5 --", "Escape")
    terminal.expect("-- 5 of 5 --", "End")


def test_pause_and_the_last_interval(terminal, toy):
    watch(terminal, toy)
    terminal.expect(r"^ Last (.*\n)+Nothing in the last interval", "i")
    terminal.expect("PAUSED", "p")
    toy.send()
    toy.wait_for("ready", 3)
    terminal.expect(r"^ Total .*PAUSED(.*\n)+toy +100 ", "i")
    terminal.expect(r"^toy +200 ", "p")


def test_one_of_several_processes(terminal):
    terminal.start("--", TOY, "fork=2", "compile", "sleep=600000")
    terminal.expect(r"3 processes(.*\n)+toy +200 ")
    terminal.expect(r"^ *(\d+) +toy +usdt .*100 ", "1")
    terminal.expect("PAUSED", "p")
    pid = terminal.expect(r"^ *(\d+) +toy +usdt .*100 ")[1]
    terminal.expect(rf"only toy {pid} (.*\n)+toy +100 ", "o", "2")
    terminal.expect(r"^toy +200 ", "Escape")


def test_a_compile_in_flight(terminal):
    with Process(TOY, "wait", "hang") as toy:
        toy.wait_for("ready")
        terminal.start("-p", toy.pid)
        terminal.expect("q quit")
        toy.send()
        terminal.expect(r"^In flight for .*: stuck \(toy.js:99\), toy, hanging")
        terminal.expect(r"running +toy +hanging +stuck +toy.js:99", "7")
    assert re.search(r"cut off +toy +hanging +stuck", terminal.expect_restored(0))


def test_it_follows_a_resize(terminal, toy):
    watch(terminal, toy)
    terminal.expect("PAUSED", "p")
    assert "SELF" not in terminal.screen()
    terminal.ask("resize-window", "-x", 5, "-y", 2)
    terminal.ask("resize-window", "-x", 200, "-y", 60)
    terminal.expect(r"\A(.*\n){59}q quit")
    terminal.expect("SELF")


def test_no_colour_and_an_ascii_locale(terminal, toy):
    watch(terminal, toy, NO_COLOR="1", LC_ALL="C")
    terminal.expect(r"TOTALv(.*\n)+.*\|\*+")
    styled = terminal.screen("-e")
    assert styled.isascii()
    assert "\x1b[7m" in styled or "\x1b[0;7m" in styled
    assert not re.search(r"\x1b\[(\d+;)*[34][0-8]", styled)


def test_a_name_cannot_act_on_the_terminal(terminal, tmp_path):
    named = shutil.copy(TOY, tmp_path / "a\x1b]2;taken\a")
    terminal.start("--", named, "compile", "sleep=600000")
    terminal.expect(r"a\\x1b\]2;taken\\x07")
    assert r"a\x1b]2;taken\x07" in terminal.expect_restored(0, "q")
    assert "taken" not in terminal.ask("display-message", "-p", "#{pane_title}")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGSEGV, signal.SIGABRT])
def test_the_terminal_is_restored(terminal, toy, how):
    watch(terminal, toy)
    os.kill(terminal.pid(), how)
    orderly = how in (signal.SIGINT, signal.SIGTERM)
    printed = terminal.expect_restored(0 if orderly else 128 + how)
    assert ("Compiles by tier" in printed) == orderly


def test_it_ends_when_the_terminal_goes_away(terminal, toy):
    watch(terminal, toy)
    pidfd = os.pidfd_open(terminal.pid())
    terminal.ask("kill-session")
    assert select.select([pidfd], [], [], TIMEOUT)[0]
    os.close(pidfd)


def test_a_commands_output_goes_to_the_log_that_the_screen_names(terminal, tmp_path):
    script = f"{EXAMPLE_JIT} -n 3; until [ -e done ]; do sleep 0.05; done; exit 3"
    terminal.start("--", "sh", "-c", script, size=(200, 60))
    log = Path(terminal.expect(r"Output: (\S+)")[1])
    terminal.expect(r"^optimizing +\d+ ")
    wait_until(lambda: "checksum" in log.read_text(), "the command's output")
    assert "checksum" not in terminal.screen()
    (tmp_path / "done").touch()
    assert f"The command's output is in {log}" in terminal.expect_restored(3)


@pytest.mark.parametrize("name", each(["node-debian", "node-26"]))
def test_on_node(terminal, name):
    terminal.start("--", runtime(name), WORKLOADS / "views" / "orders.js", "600")
    terminal.expect(r"^    V8\.TF\w+ +\d+ ")
    terminal.expect(r"turbofan +\w+ +\S*orders.js:\d+", "3", "/", "orders.js", "Enter")
    assert "Compiles by tier" in terminal.expect_restored(0, "q")


def test_without_a_terminal_it_reports_each_second():
    output = jitsnoop("--", TOY, "compile", "sleep=1500").stdout
    assert output.count("Watched: ") >= 2
    assert "\x1b" not in output
