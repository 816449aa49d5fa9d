"""The producer: ``intake`` turns input into events, and ``feeds`` has a file for each live source."""
