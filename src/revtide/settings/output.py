"""Settings that several commands share, each with a default of its own."""

from pydantic import BaseModel, Field


class OutputSettings(BaseModel):
    format: str | None = Field(None, description="The output format.")
    repo: str | None = Field(None, description="Only this repository, as owner/repo.")
    key: str | None = Field(None, description="Only this key.")
    bots: bool = Field(False, description="Include bots.")
    limit: int = Field(20, ge=1, description="How many rows the table shows.")
    once: bool = Field(False, description="Give the current values, then stop.")
    group: str | None = Field(
        None, pattern=r"^[A-Za-z0-9._-]{1,80}$", description="Resume where this named subscriber stopped."
    )
    port: int | None = Field(None, ge=0, le=65535, description="The HTTP port.")
    host: str = Field("127.0.0.1", description="The address that the HTTP port is bound to.")
    verbose: bool = Field(False, description="Log what is going on, not only what is wrong.")
