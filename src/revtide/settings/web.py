"""The HTTP API and the dashboard."""

from pathlib import Path

from pydantic import BaseModel, Field, SecretStr


class WebSettings(BaseModel):
    token: SecretStr | None = Field(
        None, description="What clients of serve must send. From the environment; never a flag."
    )
    token_file: Path | None = Field(
        None, description="A file that holds the token that clients must send, in place of REVTIDE_TOKEN."
    )
