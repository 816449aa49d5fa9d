"""The HTTP API and the dashboard. Routes ask the questions of ``revtide.questions``, each on a thread."""
