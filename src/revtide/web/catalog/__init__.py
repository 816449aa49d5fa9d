"""A private, indexed copy of the published topics, from which every request is answered."""
