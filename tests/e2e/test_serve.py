"""`serve`: its metrics, its web server and its budget."""
import contextlib
import json
import os
import re
import signal
import socket
import urllib.error

import pytest

from harness import (BUILD, JITSNOOP, WORKLOADS, Process, jitsnoop, row, run, runtime, wait_until)
from serving import DIRECT, Serve, get, prometheus

TOY = BUILD / "toy"


@pytest.fixture
def toy():
    with Process(TOY, "wait", "deopts=2", "bailout_every=10", "osr_every=4", "compile", "print",
                 "hang") as process:
        process.wait_for("ready")
        yield process


@pytest.fixture
def serve(toy):
    with Serve("-p", toy.pid, "--detail", "code") as server:
        toy.send()
        toy.wait_for("hanging")
        yield server
        assert server.stop(signal.SIGTERM) == 0


def assert_none_fell(earlier, later):
    counters = later.counters()
    assert not [name for name, value in earlier.counters().items() if counters[name] < value]


def test_metrics_equal_the_programs_own_counts(toy, serve, tmp_path):
    counts = json.loads(toy.stdout.splitlines()[1])
    scrape = serve.scrape_when("compiles_in_flight", 1)
    for metric, count in {
            "compiles_total": "compiles", "compile_duration_seconds_count": "compiles",
            "compile_failures_total": "failed", "osr_compiles_total": "osr",
            "compile_alloc_bytes_sum": "alloc_bytes", "phase_alloc_bytes_sum": "alloc_bytes",
            "phase_duration_seconds_count": "phases", "code_bytes_total": "code_bytes",
            "code_tag_bytes_total": "code_bytes", "deopts_total": "deopts"}.items():
        assert scrape.sum(metric, runtime="usdt") == counts[count], metric
    assert scrape.sum("phase_alloc_bytes_bucket", le="1024") == counts["phases"]
    assert scrape.sum("compile_alloc_bytes_bucket", le="1024") == 0
    assert scrape.sum("targets", command="toy") == 1
    assert scrape.sum("findings", kind="deopt-loop") > 0
    assert 0 < scrape.sum("probe_seconds_total") < 1
    serve.scrape_when("oldest_compile_age_seconds", scrape.sum("oldest_compile_age_seconds") + 0.1)
    assert "function0" not in scrape.text and "pid=" not in scrape.text

    (tmp_path / "scrape").write_text(scrape.text)
    with open(tmp_path / "scrape") as text:
        check = run(prometheus("promtool"), "check", "metrics", stdin=text)
    assert check.stdout + check.stderr == ""


def test_a_snapshot_leads_to_the_function(serve, tmp_path):
    assert row(serve.snapshot()["findings"], kind="deopt-loop", function="function0")
    (tmp_path / "snapshot").write_text(get(f"{serve.url}/snapshot"))
    assert "function0" in jitsnoop("report", tmp_path / "snapshot").stdout


def test_pages_and_types(serve):
    assert get(f"{serve.url}/healthz") == "ok\n"
    with DIRECT.open(f"{serve.url}/metrics?any=query") as response:
        assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        get(f"{serve.url}/nothing")


@pytest.mark.parametrize("words, served, status", [
    ([], "http://127.0.0.1:9779", 200),
    (["--listen", "80"], "http://127.0.0.1:80", 200),
    (["--listen", "localhost:80"], None, 200),
    (["--listen", ":80"], "http://0.0.0.0:80", 403),
    (["--listen", "0.0.0.0:80", "--public-snapshot"], "http://0.0.0.0:80", 200),
])
def test_snapshots_stay_on_loopback_unless_asked_for(toy, words, served, status):
    """In a network namespace of its own, where "every interface" is only loopback."""
    with Process("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh",
                 JITSNOOP, "serve", "-p", toy.pid, *words) as server:
        server.wait_for("/metrics\n")
        url = re.findall(r"Serving (.*)/metrics", server.stderr)[0]
        assert served in (None, url)
        answers = run("nsenter", f"--net=/proc/{server.pid}/ns/net", "curl", "--noproxy", "*",
                      "-sw", "status %{http_code}\n",
                      url.replace("0.0.0.0", "127.0.0.1") + "/{metrics,snapshot}").stdout
    assert re.findall(r"status (\d+)", answers) == ["200", str(status)]
    assert ('"schema"' in answers) == (status == 200)


@pytest.mark.parametrize("address", ["", "host", "127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:-1",
                                     "::1:80", "127.0.0.1:80x", "9" * 5000], ids=lambda a: a[:20])
def test_a_bad_address_is_wrong_usage(address):
    refusal = jitsnoop("serve", "--listen", address, "--", "echo", "ran", status=2)
    assert "--listen takes HOST:PORT" in refusal.stderr and not refusal.stdout


def test_a_port_in_use_is_named_before_tracing():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        refusal = jitsnoop("serve", "--listen", address, "--", "echo", "ran", status=1)
    assert f"{address}: Address already in use" in refusal.stderr
    assert refusal.stderr.count("\n") == 1 and not refusal.stdout


def test_bad_clients_hold_up_nobody(serve):
    def descriptors():
        return len(os.listdir(f"/proc/{serve.pid}/fd"))

    request = b"GET /snapshot HTTP/1.1\r\nHost: x\r\n\r\n"
    before = descriptors()
    with contextlib.ExitStack() as clients:
        def connect(sent):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", serve.port)))
            client.setblocking(False)
            client.send(sent)
            return client

        for sent in 300 * [b"", b"GET /met"]:
            connect(sent)
        for sent in 5 * [b"\x16\x03\x01\xff\0\r\n\r\n", b"GET /" + b"a" * 100_000, request * 20_000,
                         b"POST /metrics HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n"]:
            connect(sent)
            connect(request * 10).close()
        assert serve.scrape().sum("compiles_total") == 100
        assert descriptors() <= before + 64
    wait_until(lambda: descriptors() <= before, "the connections to close")


def compiles_in(scrape):
    return scrape.sum("compiles_total") + scrape.sum("lost_total", cause="tier_limit")


def test_counters_do_not_fall_and_series_stay_bounded():
    with Serve("--", "sh") as server:
        earlier = server.scrape()
        for turn in range(1, 5):
            server.send(f"for i in $(seq 10); do {TOY} compiles=100 tiers={5 * turn} "
                        f"names={100 * turn} phases=10; done >/dev/null; echo done\n")
            while server.stdout.count("done") < turn:
                later = server.scrape()
                assert_none_fell(earlier, later)
                earlier = later

        def final_scrape():
            """A reply that is used again may be from between two toys."""
            scrape = server.scrape()
            return not scrape.sum("targets") and compiles_in(scrape) >= 4000 and scrape

        last = wait_until(final_scrape, "the last exit")
        assert server.wait() == 0
    assert_none_fell(earlier, last)
    assert compiles_in(last) == 4000
    assert last.sum("phase_duration_seconds_count") + last.sum("lost_total") >= 40_000
    assert last.text.count("\njitsnoop_compiles_total") == 16 + 1
    assert last.text.count("\njitsnoop_phase_self_seconds_total") == 256 + 1
    assert last.sum("compiles_total", tier="other") > 0


@contextlib.contextmanager
def compiling_forever(budget):
    with Process(runtime("node-debian"), "--allow-natives-syntax",
                 WORKLOADS / "serve" / "compile_forever.js") as node:
        node.wait_for("ready")
        with Serve("-p", node.pid, "--budget", budget) as server:
            node.send()
            wait_until(lambda: seconds_shed(server.scrape()) > 0.5, "probes to be taken away")
            node.send()
            node.wait_for("paused")
            yield node, server


def seconds_shed(scrape):
    return scrape.sum("watched_seconds_total") - scrape.sum("covered_seconds_total")


def test_over_budget_only_optimising_compiles_and_deopts_count():
    with compiling_forever(0.001) as (node, server):
        made, optimised = map(int, re.findall(r"\d+", node.stdout))
        scrape = server.scrape_when("deopts_total", optimised, kind="eager")
        target = server.snapshot()["targets"][0]
    for rows, figure in (("functions", "compiles"), ("deopts", "count")):
        assert sum(each[figure] for each in target[rows] if is_add(each)) == optimised
    assert scrape.sum("compiles_total", tier="ignition") < made
    assert scrape.sum("phase_duration_seconds_count", phase="V8.TFInlining") < optimised


def is_add(each):
    if "frames" in each:
        return each["frames"][0]["function"] == "add"
    return each["function"] == "add" and each["tier"] == "turbofan"


@pytest.mark.full
def test_probes_come_back_later():
    with compiling_forever(0.2) as (node, server):
        shed = server.scrape()
        server.scrape_when("covered_seconds_total", shed.sum("covered_seconds_total") + 0.5)
        node.send()
        for metric, labels in (("compiles_total", {"tier": "ignition"}),
                               ("phase_duration_seconds_count", {"phase": "V8.TFInlining"})):
            server.scrape_when(metric, shed.sum(metric, **labels) + 1, **labels)
        assert 5 < seconds_shed(server.scrape())
