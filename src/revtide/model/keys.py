"""A pull request's key, ``owner/repo#N``, and the addresses on GitHub that keys and logins stand for."""

GITHUB = "https://github.com"


def key_of(repo: str, number: int) -> str:
    return f"{repo}#{number}"


def repo_of(key: str) -> str:
    """An event's id starts with its key, so it will do as well."""
    return key.partition("#")[0]


def number_of(key: str) -> int:
    return int(key.partition("#")[2])


def pull_request_url(key: str, site: str = GITHUB) -> str:
    return f"{site}/{key.replace('#', '/pull/')}"
