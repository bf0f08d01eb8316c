"""The study file: variations of one recipe, to be trained over several seeds and compared."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field, ValidationError, model_validator

from swarm.common import documents, shipped
from swarm.common.documents import Document, PlacedError
from swarm.common.errors import InputError
from swarm.learning.check import sample_scenarios
from swarm.learning.recipe import Recipe, load_recipe
from swarm.sim.evaluation import expand
from swarm.sim.pilots import PilotChoice
from swarm.sim.suite import Family


class Arm(Document):
    """One thing that a study tries."""

    changes: dict[str, Any] = Field(default_factory=dict)
    """Keys of the recipe that differ in this arm. Sections merge; lists are replaced."""
    pilot: str | None = None
    """A pilot of `swarm eval`, flown in place of any training."""
    published: dict[str, str] = Field(default_factory=dict)
    """Text to show beside the results, for each scenario."""
    seeds: int | None = Field(None, ge=1, le=1000)
    """How many seeds this arm has, in place of the study's number."""


class Claim(Document):
    """A statement that the study tests: that a figure lies `above` or `below` a value, or both."""

    says: str
    """The claim in words."""
    figure: Literal[
        "keeps_right", "success", "compliance", "acr_conflicts", "relative_delay", "decisions"
    ]
    """`keeps_right` is a share of the seeds. Any other is a median over them."""
    arm: str
    """The arm whose figure it is."""
    minus: str | None = None
    """Another arm. The claim is then about the difference between the two."""
    scenario: str | None = None
    """One of those that are scored. Without it, a seed's figure is its mean over them."""
    above: float | None = None
    """The value that the figure must exceed. Shares are from 0 to 1."""
    below: float | None = None
    """The value that the figure must stay under."""

    def covers(self, scenario: str) -> bool:
        """Whether it is about this scored scenario, which may have become a whole path."""
        return self.scenario is None or Path(self.scenario).name == Path(scenario).name

    @model_validator(mode="after")
    def _can_hold(self) -> "Claim":
        if self.above is None and self.below is None:
            raise PlacedError(["figure"], "a claim needs `above`, `below` or both")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise PlacedError(["below"], "must be more than `above`")
        for key, bound in (("above", self.above), ("below", self.below)):
            if self.figure in ("keeps_right", "success", "compliance") and abs(bound or 0) > 1:
                raise PlacedError([key], "is a share, so write 0.9 for 90%")
        return self


class StudyFile(Document):
    """A question, and the arms that answer it."""

    version: int = Field(1, ge=1, le=1)
    """The format of this file."""
    title: str
    """Heads the table and the page."""
    question: str = ""
    """What the study is to answer."""
    seeds: int = Field(3, ge=1, le=1000)
    """How many seeds each arm has. A median needs six for an interval."""
    recipe: str = "study"
    """A recipe file beside this one, or the name of a shipped one."""
    changes: dict[str, Any] = Field(default_factory=dict)
    """Keys of the recipe that differ in every arm."""
    arms: dict[str, Arm] = Field(min_length=1, max_length=100)
    """What it tries, by name."""
    claims: tuple[Claim, ...] = Field((), max_length=100)
    """Each is found to hold, to fail or to be undecided."""


class Study(NamedTuple):
    """A study file, with each arm's recipe."""

    name: str
    file: StudyFile
    recipes: dict[str, Recipe]


def load_study(name: str | Path) -> Study:
    """Read the study at a path, or the shipped one of that name. An arm may have a dead zone.

    Its plug-ins are found, and not run.
    """
    path = shipped.locate("studies", name)
    file = documents.load(path, StudyFile)
    beside = path.parent / file.recipe
    try:
        try:
            base = load_recipe(beside if beside.is_file() else file.recipe)
        except InputError as error:
            raise PlacedError(["recipe"], str(error)) from None
        common = _changed(base, file.changes, path.parent, ["changes"])
        recipes, arms = {}, dict(file.arms)
        for key, arm in file.arms.items():
            recipes[key] = _changed(common, arm.changes, path.parent, ["arms", key, "changes"])
            try:
                if arm.pilot:
                    (pilot := PilotChoice(arm.pilot).beside(path.parent)).plugins()
                    arms[key] = arm.model_copy(update={"pilot": pilot.name})
            except InputError as error:
                raise PlacedError(["arms", key, "pilot"], str(error)) from None
        for index, claim in enumerate(file.claims):
            _check_claim(claim, recipes, ["claims", index])
    except PlacedError as error:
        raise documents.blame(path, error) from None
    return Study(path.stem, file.model_copy(update={"arms": arms}), recipes)


def _check_claim(claim: Claim, recipes: dict[str, Recipe], place: list[str | int]) -> None:
    for key, arm in (("arm", claim.arm), ("minus", claim.minus)):
        if arm is None:
            continue
        if arm not in recipes:
            raise PlacedError([*place, key], f"no arm is named '{arm}'; use {', '.join(recipes)}")
        if claim.scenario and not any(map(claim.covers, expand(recipes[arm].score))):
            raise PlacedError([*place, "scenario"], f"is not in the `score` of the arm '{arm}'")


def _changed(recipe: Recipe, changes: dict[str, Any], folder: Path, place: list[str]) -> Recipe:
    try:
        data = _merged(recipe.model_dump(exclude_unset=True), changes)
        recipe = Recipe.model_validate(data).beside(folder)
        recipe = recipe.starting_from(recipe.start_from) if recipe.start_from else recipe
        recipe.plugins()
        for index in range(len(recipe.stages)):
            list(sample_scenarios(recipe, index))
        list(map(Family, expand(recipe.score)))
    except ValidationError as error:
        below, cause = documents.first_fault(error)
        raise PlacedError([*place, *below], cause) from None
    except (PlacedError, InputError) as error:
        raise PlacedError([*place, *getattr(error, "place", ())], str(error)) from None
    return recipe


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
