"""The queue, the attention list and reviewer suggestions."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from revtide.model.queue import Reason
from revtide.model.rows import Needs
from revtide.model.setting_types import split_words


def choices_in(typed: Any) -> Any:
    """In any case, and with ``-`` for ``_``."""
    words = split_words(typed)
    if isinstance(words, list) and all(isinstance(word, str) for word in words):
        return " ".join(words).lower().replace("-", "_").split()
    return words


class AdviceSettings(BaseModel):
    backtest: bool = Field(False, description="Replay the archive, and say how good the advice was.")
    reason: Annotated[tuple[Reason, ...], BeforeValidator(choices_in)] = Field(
        (), description="Only these reasons: asked, requested, replied, yours, merge, followed or suggested."
    )
    older: bool = Field(
        False, description="Also list the older items of a queue, which its table folds away."
    )
    needs: Annotated[tuple[Needs, ...], BeforeValidator(choices_in)] = Field(
        (), description="Only what needs one of these: first_review, author, review or merge."
    )
    longest_first: bool = Field(False, description="Order the attention list by the longest wait.")
