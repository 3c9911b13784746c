"""The files in tools/deploy/."""
import json
import re
import socket
import urllib.parse

import yaml

from harness import BUILD, JITSNOOP, ROOT, WORKLOADS, Process, row, run, runtime, wait_until
from serving import Serve, get, prometheus

DEPLOY = ROOT / "tools" / "deploy"


def test_every_alert_passes_its_test():
    run(prometheus("promtool"), "test", "rules", DEPLOY / "alerts_test.yml")
    assert (set(re.findall(r"- alert: (\w+)", (DEPLOY / "alerts.yml").read_text()))
            == set(re.findall(r"alertname: (\w+)", (DEPLOY / "alerts_test.yml").read_text())))


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "jitsnoop.service"
    text = (DEPLOY / unit.name).read_text()
    unit.write_text(text.replace("ExecStart=jitsnoop", f"ExecStart={JITSNOOP}"))
    check = run("systemd-analyze", "verify", "--man=no", unit)
    assert "jitsnoop" not in check.stdout + check.stderr


def test_the_daemonset_fits_the_command():
    """Runs its arguments in pid and network namespaces of their own, and its liveness probe."""
    pod = yaml.safe_load((DEPLOY / "daemonset.yml").read_text())["spec"]["template"]
    container, = pod["spec"]["containers"]
    probe = container["livenessProbe"]["httpGet"]
    port = row(container["ports"], name=probe["port"])["containerPort"]
    assert pod["metadata"]["annotations"]["prometheus.io/port"] == str(port)
    with Process("unshare", "--net", "--pid", "--fork", "--mount-proc", "sh", "-c",
                 'ip link set lo up && exec "$@"', "sh", JITSNOOP, *container["args"]) as server:
        server.wait_for("Serving")
        assert run("nsenter", f"--net=/proc/{server.pid}/ns/net", "curl", "--noproxy", "*", "-sf",
                   f"http://127.0.0.1:{port}{probe['path']}").stdout == "ok\n"


class Prometheus(Process):
    def __init__(self, folder, collectors):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        (folder / "prometheus.yml").write_text(yaml.safe_dump({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(DEPLOY / "alerts.yml")],
            "scrape_configs": [{"job_name": "jitsnoop", "static_configs": [
                {"targets": [f"127.0.0.1:{each.port}" for each in collectors]}]}]}))
        super().__init__(prometheus("prometheus"), f"--config.file={folder}/prometheus.yml",
                         f"--storage.tsdb.path={folder}/data",
                         f"--web.listen-address={self.address}")

    def query(self, expression):
        """The values that are numbers, by their labels."""
        answer = json.loads(get(f"http://{self.address}/api/v1/query?"
                                + urllib.parse.urlencode({"query": expression})))
        return [each["metric"] | {"value": float(each["value"][1])}
                for each in answer["data"]["result"] if each["value"][1] != "NaN"]


def dashboard_queries():
    for panel in json.loads((DEPLOY / "dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            query = target["expr"].replace("$__rate_interval", "1m")
            yield query.replace("$instance", ".*").replace("$runtime", ".*")


def test_prometheus_draws_the_dashboard_and_fires_on_a_deopt_loop(tmp_path):
    with (Serve("--", BUILD / "toy", "queue_us=20000", "loop") as well,
          Serve("--", runtime("node-debian"), "-e", "setInterval(() => {}, 1000)", "--require",
                WORKLOADS / "findings" / "deopt-loop.js") as ill,
          Prometheus(tmp_path, [well, ill]) as server):
        server.wait_for("Server is ready")
        alert, = wait_until(lambda: server.query('ALERTS{alertstate="firing"}'), "an alert")
        assert (alert["alertname"], alert["instance"]) == ("JitDeoptLoop", f"127.0.0.1:{ill.port}")
        assert row(ill.snapshot()["findings"], kind="deopt-loop", function="total")

        for query in dashboard_queries():
            wait_until(lambda: server.query(query), f"data for {query}")
        assert [each["value"] for each in server.query("up")] == [1, 1]
