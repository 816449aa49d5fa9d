"""A bounded, coverage-guided run over each reader. Inputs that fail, and the corpus, stay in .cache/fuzz."""

import argparse
import subprocess
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["revtide.mail", "revtide.producer", "revtide.model"]):
    from tests.fuzz.readers import READERS, check

FOLDER = Path(".cache/fuzz")
HANG_SECONDS = 5


def fuzz(name, seconds):
    """libFuzzer ends the process."""
    reader, corpus = READERS[name], FOLDER / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(reader.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", f"-timeout={HANG_SECONDS}", "-max_len=16384", "-verbosity=0"]
    words = [sys.argv[0], str(corpus), *limits, "-print_final_stats=1", f"-artifact_prefix={corpus}-"]
    atheris.Setup(words, lambda data: check(reader.read(data)))
    atheris.Fuzz()


parser = argparse.ArgumentParser(prog="make fuzz FUZZ_ARGS=", description=__doc__)
parser.add_argument("--reader", choices=READERS, help="Default: each in turn.")
parser.add_argument("--seconds", type=int, default=60, help="For each reader.")
options = parser.parse_args()
if options.reader:
    fuzz(options.reader, options.seconds)
failed = [
    name
    for name in READERS
    if subprocess.call(
        [sys.executable, "-m", "tests.fuzz", "--reader", name, "--seconds", str(options.seconds)]
    )
]
sys.exit(f"Failed: {', '.join(failed)}. The inputs are in {FOLDER}." if failed else 0)
