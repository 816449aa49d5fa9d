"""The embedded runner: the stages over one SQLite file, with no server."""
