"""The settings of a fit, and how a preset, the user's changes and the frame size make a list of layers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
import yaml
from pydantic import Field, StrictBool, field_validator

from slowsight.core.errors import SettingsError
from slowsight.core.text import suggestion
from slowsight.hierarchy.geometry import Window, receptive_field
from slowsight.settings.base import Number, Settings, Whole, either
from slowsight.settings.layers import Budget, FirstLayerSettings, Lag, LayerSettings, LearnedLayerSettings

_PRESETS = files("slowsight.settings") / "presets"
_MOST_LAYERS = 12

VIDEO = "video"
FIXED_CAMERA = "fixed-camera"
# The fit chooses one of those two, which have the same layers. Until it has chosen, this stands for the first.
AUTO = "auto"

AnyLayer = TypeVar("AnyLayer", bound=LayerSettings, covariant=True)


class Jitter(Settings):
    """How far each training patch is cropped and re-lit at random, and whether pairs are turned."""

    crop: Annotated[Number, Field(ge=0, lt=1)] = 0.3
    gamma: Annotated[Number, Field(ge=0, le=2)] = 0.4
    gain: Annotated[Number, Field(ge=0, lt=1)] = 0.25
    turn: bool = True

    def __bool__(self) -> bool:
        return bool(self.crop or self.gamma or self.gain or self.turn)


class Background(NamedTuple):
    """How backgrounds are removed."""

    window: bool | int | str  # True for the whole clip, or a length in frames or seconds.
    method: Literal["median", "empty-scene"]


class FitSettings(Settings):
    """Everything that decides a model, but for the footage."""

    preset: str = AUTO
    seed: Annotated[Whole, Field(ge=0)] = 0
    holdout: Annotated[Number, Field(ge=0, le=0.8)] = 0.2
    false_match_rate: Annotated[Number, Field(ge=1e-4, lt=1)] | None = None
    confidence: Annotated[Number, Field(ge=0.5, lt=1)] = 0.95
    pairs: Budget | None = None
    jitter: Jitter | Literal["auto"] | None = None
    background: (
        Annotated[StrictBool | Lag, either("true, false, or a window in frames or seconds, such as '600s'")] | None
    ) = None
    background_method: Literal["median", "empty-scene"] | None = None
    precision: Literal["float32", "float64"] = "float32"
    layers: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @field_validator("preset")
    @classmethod
    def _known_preset(cls, name: str) -> str:
        names = preset_names()
        if name not in names:
            raise ValueError(f"there is no preset {name!r}.{suggestion(name, names)} Use {', '.join(names)}.")
        return name

    @field_validator("jitter", mode="wrap")
    @classmethod
    def _switch_or_amounts(cls, value: Any, _: Any) -> Any:
        if value is True:
            return Jitter.model_validate(Jitter().model_dump())  # Every amount then counts as given.
        if value is False:
            return Jitter.model_validate(dict.fromkeys(Jitter.model_fields, 0))
        if not isinstance(value, str):
            return Jitter.model_validate(value)
        if value != "auto":
            raise ValueError(f"should be auto, true, false or a mapping of amounts, not {value!r:.60}.")
        return value

    @field_validator("layers", mode="before")
    @classmethod
    def _each_layer(cls, value: Any) -> Any:
        if not isinstance(value, Mapping):
            raise ValueError("should map 'all' or a layer's number to its settings, as in {-1: {lag: 4}}.")
        return {str(key): _checked_layer(str(key), values or {}) for key, values in value.items()}

    @property
    def jitter_is_auto(self) -> bool:
        """Whether the fit is to choose the jitter."""
        return bool(self._asked_or_preset("jitter") == "auto")

    @property
    def applied_jitter(self) -> Jitter | None:
        """The jitter asked for, or else the preset's. None if there is none. Until a fit has chosen, auto is on."""
        if self.jitter_is_auto:
            return Jitter()
        jitter: Jitter | None = self._asked_or_preset("jitter")
        return jitter if jitter else None

    @property
    def applied_background(self) -> Background | None:
        """How backgrounds are removed, as asked or else as in the preset. None if they are not."""
        window = self._asked_or_preset("background")
        if not window:
            return None
        return Background(window, self._asked_or_preset("background_method") or "median")

    def _asked_or_preset(self, name: str) -> Any:
        asked = getattr(self, name)
        return getattr(_preset(self.preset), name) if asked is None else asked

    def resolved(self, shape: tuple[int, ...]) -> "FitSettings":
        """Return the settings with the preset written out, so that they keep their meaning if the preset changes."""
        background = self.applied_background
        explicit = {
            "jitter": self._asked_or_preset("jitter") or False,
            "background": self._asked_or_preset("background") or False,
            "background_method": background.method if background else "median",
            "pairs": None,  # Each layer now has this setting.
            "layers": {plan.number: plan.settings.model_dump(mode="json") for plan in self.plan(shape)},
        }
        return FitSettings.parse(self.model_dump() | explicit)

    def with_choices(self, values: Mapping[int | None, object]) -> "FitSettings":
        """Return resolved settings with the values that a fit chose in the place of ``auto``.

        ``values`` has each layer's ridge under the layer's number, and the jitter under None. A layer that uses no
        ridge has none among the values, and gets 1.
        """
        layers = dict(self.layers)
        for key, layer in self.layers.items():
            if layer.get("ridge") == "auto":
                layers[key] = layer | {"ridge": values.get(int(key), 1.0)}
        jitter = values.get(None, self.jitter)
        return FitSettings.parse(self.model_dump() | {"jitter": jitter, "layers": layers})

    def plan(self, shape: tuple[int, ...]) -> list["LayerPlan[Any]"]:
        """Return the layers for frames of this ``(y, x, channel)`` shape, up to one patch that covers the frame."""
        if self.false_match_rate and not self.holdout:
            raise SettingsError("false_match_rate is met on held-out footage, so it needs a holdout above 0.")
        windows = self._windows((shape[0], shape[1]))
        depth = len(windows)
        for key in self.layers:
            if key != "all" and not -depth < int(key) <= depth:
                raise SettingsError(
                    f"layers: {shape[0]}×{shape[1]} frames give {depth} layers, so layer {key} cannot be set. "
                    f"Use 1 to {depth}, or -1 to {1 - depth}."
                )
        plans: list[LayerPlan[Any]] = []
        for number, window in enumerate(windows, 1):
            field = receptive_field(windows[:number])
            plan = LayerPlan(number, self._layer(number, depth), window, field, field.grid(shape))
            if plans:
                child_height, child_width = plans[-1].field.size
                _check_learned_layer(plan, template_shape=(child_height, child_width, shape[2]))
            plans.append(plan)
        return plans

    def _windows(self, size: tuple[int, int]) -> list[Window]:
        """Return the window of each layer, up to the layer that has one patch."""
        windows: list[Window] = []
        grid = size
        while grid != (1, 1):
            layer = self._layer(len(windows) + 1)
            if np.any(np.greater(layer.stride, layer.window)):
                raise SettingsError(
                    f"Layer {len(windows) + 1} has a stride longer than its window, which would leave pixels "
                    "unused. Shorten the stride or widen the window."
                )
            windows.append(Window.covering(grid, layer.window, layer.stride, layer.shape == "disk"))
            grid = windows[-1].grid(grid)
            if len(windows) > _MOST_LAYERS:
                raise SettingsError(f"These strides give more than {_MOST_LAYERS} layers. Use longer ones.")
        if len(windows) < 2:
            raise SettingsError(
                f"{size[0]}×{size[1]} frames hold only one pixel patch, which leaves no layer to learn. "
                "Use larger frames, or a smaller window in layer 1."
            )
        return windows

    def _layer(self, number: int, depth: int | None = None) -> LayerSettings:
        """Return a layer's settings: the preset's, overridden by the user's."""
        kind = FirstLayerSettings if number == 1 else LearnedLayerSettings
        from_preset = _preset(self.preset).asked_of_layer(number, depth)
        return kind.parse(from_preset | self.asked_of_layer(number, depth))

    def asked_of_layer(self, number: int, depth: int | None) -> dict[str, Any]:
        """Return what these settings themselves say of one layer. The particular overrides the general.

        Without ``depth``, the layers that are counted from the top are left out.
        """
        if number == 1:
            return dict(self.layers.get("1", {}))
        asked: dict[str, Any] = {"pairs": self.pairs} if self.pairs else {}
        asked |= self.layers.get("all", {})
        if depth:
            number_from_top = number - depth - 1
            asked |= self.layers.get(str(number_from_top), {})
        return asked | self.layers.get(str(number), {})


@dataclass(frozen=True)
class LayerPlan(Generic[AnyLayer]):
    """One layer's settings, with the geometry that the frame size gives it."""

    number: int
    settings: AnyLayer
    window: Window  # Over the patches of the layer below.
    field: Window  # The receptive field, in pixels.
    grid: tuple[int, int]  # Its rows and columns of patches.

    @property
    def positions(self) -> int:
        """The number of its patches in a frame."""
        return self.grid[0] * self.grid[1]


def _checked_layer(key: str, values: Any) -> dict[str, Any]:
    """Validate one entry of ``layers``, and return the settings that it gives."""
    is_number = key.removeprefix("-").isdecimal() and int(key) != 0
    if key != "all" and not is_number:
        raise ValueError(f"{key!r} is not a layer. Use 'all', 1, 2, … from below or -1, -2, … from the top.")
    kind = FirstLayerSettings if key == "1" else LearnedLayerSettings
    given = kind.parse(values, f"layer {key}").given()
    if key.startswith("-") and ("window" in given or "stride" in given):
        raise ValueError(
            f"window and stride decide how many layers there are, so layer {key} cannot set them. "
            "Count that layer from below."
        )
    return given


def _check_learned_layer(plan: LayerPlan[Any], template_shape: tuple[int, ...]) -> None:
    layer = plan.settings
    if layer.basis == "pairs" and layer.pairs == "all":
        raise SettingsError("The pairs basis needs memory in the square of pairs, so give a number, not 'all'.")
    if layer.alpha is not None and layer.operator != "projector":
        raise SettingsError(f"Layer {plan.number} sets alpha, which needs 'operator: projector'. Set that too.")
    if not isinstance(layer.templates, list):
        return
    shape = np.shape(layer.templates)[1:]
    if shape != template_shape:
        raise SettingsError(
            f"A template of layer {plan.number} is an image of one child patch, (y, x, channel) = "
            f"{template_shape}, not {shape}. Resize the templates."
        )


def preset_names() -> list[str]:
    """Return the names of the presets that ship with the package."""
    return sorted([AUTO, *(path.name.removesuffix(".yaml") for path in _PRESETS.iterdir())])


@cache
def _preset(name: str) -> FitSettings:
    file = _PRESETS / f"{VIDEO if name == AUTO else name}.yaml"
    return FitSettings.parse(yaml.safe_load(file.read_text("utf-8")))
