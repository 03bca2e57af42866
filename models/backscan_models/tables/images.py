"""What has been verified of images."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from backscan_models.tables.columns import now, text


class VerificationRow(SQLModel, table=True):
    """A cache: any row may be deleted at any time."""

    __tablename__ = "verifications"

    # A hash of the image's digest and the verifier.
    key: str = text(primary_key=True)
    value: bytes
    verified_at: datetime = Field(default_factory=now)
