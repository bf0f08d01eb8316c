"""The sections of a fleet file that bound its errors, its batteries and its recordings."""

from pathlib import Path

from pydantic import Field, model_validator

from swarm.common.documents import Document, PlacedError
from swarm.world.braking import reaction_time
from swarm.world.schema import (
    Length,
    Safety,
    SafetyBounds,
)


class FleetSafety(SafetyBounds):
    """A fleet's bounds. A worse reported accuracy takes the place of `position_error`."""

    worst_accuracy: Length = 3.0
    """m; a drone whose reported accuracy is worse than this holds."""

    def for_filter(self, indoors: bool = False) -> Safety:
        """These bounds, and the time that an aircraft may take to stop if its computer dies."""
        bounds = self.model_dump(exclude={"worst_accuracy"})
        if indoors and "height_error" not in self.model_fields_set:
            bounds["height_error"] = self.position_error  # motion capture has no barometer's drift
        return Safety(**bounds, reaction=reaction_time(self.silence))

    @model_validator(mode="after")
    def _consistent(self) -> "FleetSafety":
        for key, holds, cause in (
            ("delay", 0 < self.delay <= 2, "must be above 0 s, and at most 2 s"),
            ("lag", self.lag <= 2, "must be at most 2 s"),
            ("position_error", self.position_error > 0, "must be above 0 m"),
            ("tracking_error", self.tracking_error > 0, "must be above 0 m"),
            ("silence", 0.6 <= self.silence <= 5, "must be from 0.6 to 5 s"),
            (
                "silence",
                self.silence >= self.delay + 0.5 - 1e-9,
                f"must exceed delay ({self.delay:g} s) by 0.5 s",
            ),
            (
                "worst_accuracy",
                self.worst_accuracy >= self.position_error,
                f"must be at least position_error ({self.position_error:g} m)",
            ),
        ):
            if not holds:
                raise PlacedError([key], cause)
        return self


class Battery(Document):
    """The charge, in percent, at which a drone gives up its mission."""

    return_at: float = Field(30, ge=1, le=90)
    """It flies back to where it took off."""
    land_at: float = Field(15, ge=1, le=90)
    """It lands where it is."""

    @model_validator(mode="after")
    def _return_first(self) -> "Battery":
        if self.land_at > self.return_at:
            raise PlacedError(["land_at"], f"must not exceed return_at ({self.return_at:g}%)")
        return self


class Recording(Document):
    """Where each drone keeps the bags of its flights."""

    folder: Path = Path("~/swarm-flights")
    """Each drone has a folder of its name in this one."""
    max_megabytes: float = Field(2000, ge=0, le=1e7)
    """For each drone; its oldest bags make room for new ones. 0 records nothing."""

    def state_folder(self, name: str) -> Path:
        """Where a drone keeps its home and its mission. It is hidden, being no recording."""
        return self.folder / name / ".state"
