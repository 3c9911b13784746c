"""`jitsnoop serve`, as a scraper sees it."""
import json
import re
import urllib.request
from pathlib import Path

from harness import JITSNOOP, TIMEOUT, Json, Process, Word, subject, wait_until

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url: str) -> str:
    with DIRECT.open(url, timeout=TIMEOUT) as response:
        return str(response.read().decode())


def prometheus(program: str) -> Path:
    return subject("prometheus-debian") / "usr" / "bin" / program


class Scrape:
    def __init__(self, text: str) -> None:
        self.text = text
        self.series = {name: float(value) for name, value in
                       (line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")}

    def sum(self, metric: str, **labels: str) -> float:
        """Of the series of jitsnoop_METRIC that have these labels."""
        return sum(value for name, value in self.series.items()
                   if name.partition("{")[0] == f"jitsnoop_{metric}"
                   and all(f'{label}="{text}"' in name for label, text in labels.items()))

    def counters(self) -> dict[str, float]:
        return {name: value for name, value in self.series.items()
                if name.partition("{")[0].endswith(("_total", "_bucket", "_sum", "_count"))}


class Serve(Process):
    """`jitsnoop serve WORDS` on a free port. Its `with` block starts once it answers."""

    def __init__(self, *words: Word) -> None:
        super().__init__(JITSNOOP, "serve", "--listen", "127.0.0.1:0", *words)

    def __enter__(self) -> "Serve":
        try:
            self.wait_for("/metrics\n")
        except BaseException:
            self.__exit__()
            raise
        self.port = int(re.findall(r":(\d+)/metrics", self.stderr)[0])
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def scrape(self) -> Scrape:
        return Scrape(get(f"{self.url}/metrics"))

    def scrape_when(self, metric: str, least: float, **labels: str) -> Scrape:
        """The first scrape in which the sum has come so far."""
        def reached() -> Scrape | None:
            scrape = self.scrape()
            return scrape if scrape.sum(metric, **labels) >= least else None
        return wait_until(reached, f"{metric} {labels} to reach {least}")

    def snapshot(self) -> Json:
        recording: Json = json.loads(get(f"{self.url}/snapshot"))
        return recording
