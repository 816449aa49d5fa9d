"""The words with which reviewers approve, unless the settings name others."""

ENDORSEMENT_PHRASES: tuple[str, ...] = (
    "+1", "ack", "crack", "reack", "reutack", "tack", "utack", "lgtm", "look good", "looks fine",
    "looks good", "looks great", "looks ok", "looks okay", "ship it", ":shipit:", "good to go",
    "approved", "approving", "i approve", "/approve", "/lgtm",
)  # fmt: skip
