"""What to do next: a person's queue in order, a project's attention list, and whom to ask."""
