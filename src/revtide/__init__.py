"""Exact, rolling code-review aggregates from the GitHub notifications on mailing lists."""
