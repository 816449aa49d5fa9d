"""How mail is taken in."""

from pydantic import BaseModel


class FeedSettings(BaseModel):
    pass
