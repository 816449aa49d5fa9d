"""Review comments by top-level directory, in total and over each window."""

from collections.abc import Iterator

from pydantic import BaseModel

from revtide.extend import Count, OwnStage, PullRequestView, Totals


class Window(BaseModel):
    review_comments: int


class Directory(BaseModel):
    repo: str
    directory: str
    review_comments: int
    windows: dict[str, Window]


def counts(pull_request: PullRequestView) -> Iterator[Count]:
    for comment in pull_request.comments:
        if comment.role == "review_comment" and comment.path:
            top, slash, _ = comment.path.partition("/")
            yield Count(f"{pull_request.repo}:{top if slash else '.'}", "comments", comment.day)


def row(totals: Totals) -> Directory:
    repo, _, directory = totals.key.partition(":")
    windows = {name: Window(review_comments=sums["comments"]) for name, sums in totals.windows.items()}
    return Directory(
        repo=repo, directory=directory, review_comments=totals.total["comments"], windows=windows
    )


STAGE = OwnStage(version=1, model=Directory, counts=counts, row=row)
