"""The names that `--model` takes, and the parameters that each model has."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from ..errors import SettingError, suggestion
from ..phrases.classic.catalogue import MODELS
from ..phrases.classic.fitted import Fitted
from ..phrases.classic.parameters import Parameters
from ..sections import subsets

PARAMETER_NAMES: dict[str, tuple[str, ...]] = {
    "auto": (),
    **{name: model.parameters for name, model in MODELS.items()},
    "novelty": ("subset", "percentile", "kernel_seconds", "k"),
    "timer": ("seconds", "since"),
    "always": (),
    "never": (),
}
"""The keys are the names of all the models."""


def values_for(model: str, parameters: Parameters) -> dict[str, Any]:
    """The value of each parameter that the model has."""
    return {name: getattr(parameters, name) for name in PARAMETER_NAMES[model]}


def parameters_for(
    models: Collection[str], given: Mapping[str, Any], fitted: Fitted | None = None
) -> Parameters:
    """Check the models' names, and that each parameter means something to one of them."""
    for model in models:
        if model not in PARAMETER_NAMES:
            choices = ", ".join(PARAMETER_NAMES)
            raise SettingError(f"no model is called {model!r}; choose from {choices}")
    known = [*PARAMETER_NAMES[model] for model in models]
    for name in given:
        if name not in known:
            way_out = suggestion(name, known) if known else "choose another model, or leave it out"
            raise SettingError(f"{', '.join(models)} has no parameter {name!r}; {way_out}")
    values = dict(given)
    for name in ("viewpoints", "subset"):
        if isinstance(values.get(name), str):
            values[name] = values[name].lower().replace(",", " ").split()
    try:
        parameters = msgspec.convert(values, Parameters, strict=False)
    except msgspec.ValidationError as error:
        raise SettingError.from_validation(error, Parameters) from error
    if given and "idyom" in models:  # so that a bad viewpoint is refused before the first note
        MODELS["idyom"].build(parameters, fitted)
    subsets.check(parameters.subset)
    return parameters
