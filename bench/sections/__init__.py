"""A file per measurement. Each has ``measure(run)``, which yields its figures."""
