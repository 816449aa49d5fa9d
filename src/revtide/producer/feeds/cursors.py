"""Where a feed has got to."""

from typing import Literal

from pydantic import BaseModel


class Cursor(BaseModel):
    """Stored as JSON. One that cannot be read is dropped: taking mail twice does no harm."""

    version: Literal[1] = 1
