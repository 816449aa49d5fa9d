"""The HTTP API and the dashboard."""

from pydantic import BaseModel


class WebSettings(BaseModel):
    pass
