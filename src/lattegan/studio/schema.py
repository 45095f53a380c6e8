"""The JSON that the API takes and gives."""

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, field_validator

from lattegan.drawing.display import describe_edits
from lattegan.drawing.drawer import Drawer
from lattegan.drawing.drawing import MAX_ALTERNATIVES
from lattegan.drawing.turn import Turn


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Start(_Body):
    model: str | None = Field(default=None, description="The default is the first model.")
    seed: int = Field(default=0, ge=0)


class Tell(_Body):
    instruction: str
    alternatives: int = Field(default=0, ge=0, le=MAX_ALTERNATIVES)
    parent: int | None = Field(default=None, description="The turn to draw on. The default is the current one.")

    @field_validator("instruction")
    @classmethod
    def _encodable(cls, text: str) -> str:
        """JSON can spell half a surrogate pair, which no later reply could carry."""
        return text.encode().decode()


class GoTo(_Body):
    turn: int


class Refusal(BaseModel):
    error: str


class ModelView(BaseModel):
    name: str
    size: tuple[int, int]
    description: str
    licence: str
    kinds: tuple[str, ...]
    traits: dict[str, tuple[str, ...]]
    examples: tuple[str, ...]

    @classmethod
    def of(cls, name: str, drawer: Drawer) -> "ModelView":
        return cls.model_validate(vars(drawer.world) | {"name": name})


class StudioView(BaseModel):
    models: list[ModelView]
    limits: dict[str, int]


class EditView(BaseModel):
    operation: str
    name: str
    x: FiniteFloat
    y: FiniteFloat
    traits: dict[str, str]


class TurnView(BaseModel):
    number: int
    parent: int | None
    children: list[int] = Field(description="Redo leads to the last.")
    instruction: str
    summary: str = Field(description="The edits in words.")
    edits: list[EditView]
    notes: tuple[str, ...]
    attention: tuple[tuple[str, FiniteFloat], ...]
    images: dict[str, str] = Field(description="Paths of the picture, thumbnail, mask and, if there is one, heat.")

    @classmethod
    def of(cls, turn: Turn, drawing_id: str, edition: str) -> "TurnView":
        folder = f"/api/drawings/{drawing_id}/turns/{turn.number}"
        layers = ["picture", "thumbnail", "mask"] + ["heat"] * (turn.heat is not None)
        return cls(
            number=turn.number,
            parent=turn.parent.number if turn.parent else None,
            children=[child.number for child in turn.children],
            instruction=turn.instruction,
            summary=describe_edits(turn.edits),
            edits=[EditView(**vars(edit)) for edit in turn.edits],
            notes=turn.notes,
            attention=turn.attention,
            images={layer: f"{folder}/{layer}.png?v={edition}" for layer in layers},
        )


class DrawingView(BaseModel):
    id: str
    model: str
    seed: int
    size: tuple[int, int]
    current: int
    turns: list[TurnView] = Field(description="Every turn of every branch, by number.")
    warning: str | None = Field(description="Why the drawing could not be written to the studio's folder.")
