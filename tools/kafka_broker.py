"""Runs one Apache Kafka broker on loopback, from Apache's Maven artifacts. Needs Java 17 and Maven."""

import argparse
import contextlib
import fcntl
import hashlib
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

HOST = "127.0.0.1"
POM = Path(__file__).resolve().with_name("kafka_pom.xml")
CACHE = POM.parent.parent / ".cache"
START_SECONDS = 180

_CLUSTER_ID = "AAAAAAAAAAAAAAAAAAAAAg"
_STARTED = "Kafka Server started"


class BrokerError(Exception):
    """The broker could not be fetched or started; the message says why."""


def fetch_jars(pom: Path = POM) -> Path:
    """The folder of this pom's jars. Maven runs once, however many processes ask at a time."""
    jars = CACHE / f"jars-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    CACHE.mkdir(exist_ok=True)
    with jars.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            partial = jars.with_suffix(".partial")
            _run(
                ["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
            )
            partial.rename(jars)
    return jars


def free_port() -> int:
    """Below the ports that systems lend to outgoing connections, so that a restart finds it free again."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        if _is_free(port):
            return port


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def _run(command: Sequence[str | Path]) -> None:
    if not shutil.which(command[0]):
        raise BrokerError(f"{command[0]} is not installed: Kafka needs Java 17 or later, and Maven")
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BrokerError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-3000:]}")


class Broker:
    """A single KRaft node that keeps its data and its log in ``folder``.

    ``listeners`` maps further listeners' names to their protocols, and ``ports`` then has a port for each.
    ``advertised`` gives a listener another address to tell its clients.
    ``properties`` go into server.properties, and ``format_options`` to the tool that formats the storage.
    """

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        listeners: Mapping[str, str] | None = None,
        advertised: Mapping[str, str] | None = None,
        properties: Mapping[str, object] | None = None,
        format_options: Sequence[str] = (),
    ) -> None:
        self.folder = folder
        self.log = folder / "broker.log"
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.ports = {name: free_port() for name in self._protocols} | ({"PLAINTEXT": port} if port else {})
        self.address = f"{HOST}:{self.ports['PLAINTEXT']}"
        self._advertised = advertised or {}
        self._properties = properties or {}
        self._format_options = format_options
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        """Return once the broker takes requests. What an earlier run stored is kept."""
        java = ["java", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{fetch_jars()}/*"]
        self.folder.mkdir(parents=True, exist_ok=True)
        config = self.folder / "server.properties"
        config.write_text("".join(f"{name}={value}\n" for name, value in self._configuration().items()))
        if not (self.folder / "data" / "meta.properties").exists():
            _run(
                [
                    *java,
                    "kafka.tools.StorageTool",
                    "format",
                    "-t",
                    _CLUSTER_ID,
                    "-c",
                    config,
                    *self._format_options,
                ]
            )
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                [*java, "kafka.Kafka", config], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            self._await_start(self._process)
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        """Shut down in good order."""
        self.resume()
        self._signal(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(60)
        self.kill()

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        self.wait()

    def restart(self) -> None:
        """Kill, and start again on the same ports and data."""
        self.kill()
        self.start()

    def pause(self) -> None:
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def wait(self, timeout: float | None = None) -> None:
        if self._process:
            self._process.wait(timeout)

    def _signal(self, number: signal.Signals) -> None:
        if self._process:
            self._process.send_signal(number)

    def _await_start(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while _STARTED not in (log := self.log.read_text(errors="replace")):
            if process.poll() is not None or time.monotonic() > deadline:
                raise BrokerError(f"the broker did not start; {self.log} ends:\n{log[-3000:]}")
            time.sleep(0.1)

    def _configuration(self) -> dict[str, object]:
        bound = {name: f"{HOST}:{port}" for name, port in self.ports.items()}
        advertised = {**bound, **self._advertised}
        del advertised["CONTROLLER"]
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{HOST}:{self.ports['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(map("://".join, bound.items())),
            "advertised.listeners": ",".join(map("://".join, advertised.items())),
            "listener.security.protocol.map": ",".join(map(":".join, self._protocols.items())),
            "log.dirs": (self.folder / "data").resolve(),
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            **self._properties,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--folder", type=Path, default=CACHE / "kafka", help="where the topics are kept")
    options = parser.parse_args()
    if not _is_free(options.port):
        sys.exit(f"{HOST}:{options.port} is in use: stop what runs there, or give another --port")
    broker = Broker(options.folder, port=options.port)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting Apache Kafka; the first run fetches it with Maven.", flush=True)
    try:
        broker.start()
        print(
            f"Kafka is ready on {broker.address}, with its data in {broker.folder}. Ctrl-C stops it.",
            flush=True,
        )
        broker.wait()
        sys.exit(f"Kafka has stopped: see {broker.log}")
    except BrokerError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        broker.stop()


if __name__ == "__main__":
    main()
