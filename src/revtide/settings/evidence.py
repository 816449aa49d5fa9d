"""Reports and exports."""

from pydantic import BaseModel


class EvidenceSettings(BaseModel):
    pass
