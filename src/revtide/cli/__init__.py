"""The command line: a file per command, over the helpers in ``options`` and ``terminal``."""
