"""Perceval merely reading a folder of mbox files. Prints how many mails it gave a body for."""

import sys

from perceval.backends.core.mbox import MBox

if __name__ == "__main__":
    print(sum("plain" in item["data"]["body"] for item in MBox("bench", sys.argv[1]).fetch()))
