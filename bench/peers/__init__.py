"""The programs that revtide is compared with, and the commands that start them."""

import hashlib
import subprocess
import sys
from pathlib import Path

from tools.kafka_broker import CACHE, fetch_jars

HERE = Path(__file__).parent


def perceval():
    return [_python_with_peers(), HERE / "on_perceval.py"]


def relay():
    return [sys.executable, HERE / "relay.py"]


def downloader():
    return [sys.executable, HERE / "downloader.py"]


def kafka_streams():
    """Compiled here, so that compiling is not timed."""
    jars, classes = fetch_jars(HERE / "pom.xml"), CACHE / "bench" / "classes"
    subprocess.run(["javac", "-cp", f"{jars}/*", "-d", classes, HERE / "OnKafkaStreams.java"], check=True)
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return ["java", quiet, "-cp", f"{classes}:{jars}/*", "OnKafkaStreams"]


def _python_with_peers():
    requirements = HERE.parent / "requirements.txt"
    folder = CACHE / "bench" / f"peers-{hashlib.sha256(requirements.read_bytes()).hexdigest()[:12]}"
    python, installed = folder / "bin" / "python", folder / "installed"
    if not installed.exists():
        print("Installing the peers.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip = [python, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "install", "--requirement", requirements], check=True)
        installed.touch()
    return python
