"""Saving what a run has fitted, so that a later run can fill new holes without fitting again.

A model is a struct, such as `RulesModel` or `ScoringModel`. It is saved as one safetensors file that holds its arrays,
and under the name `json` the struct itself, with the name of each array in the array's place. Nothing is unpickled.
"""

import json
from typing import Any, TypeVar, get_origin

import msgspec
import numpy as np
from msgspec import Struct
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.boosting import Trees

Model = TypeVar("Model", bound=Struct)
Models = dict[str, bytes]
"""Saved models, by `model_name`."""
Array = np.ndarray[Any, Any]
SCORING = "scoring"


def model_name(step: str, of: Field | str) -> str:
    """`step` is an engine or `SCORING`. A network has one model for a whole label, and the others one for a property.

    >>> model_name("rules", Field("orders", "town"))
    '["rules", ["orders", "town"]]'
    """
    return json.dumps([step, of])


def save_model(model: Struct) -> bytes:
    arrays: dict[str, Array] = {}

    def encode(value: Array | Trees | np.generic) -> object:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
            return name
        return value.text() if isinstance(value, Trees) else value.item()

    described = np.frombuffer(msgspec.json.encode(model, enc_hook=encode), np.uint8)
    return safetensors.save(arrays | {"json": described})


def load_model(saved: bytes, kind: type[Model]) -> Model:
    def decode(wanted: type, value: str) -> object:
        return arrays[value] if np.ndarray in (wanted, get_origin(wanted)) else Trees(value)

    try:
        arrays = safetensors.load(saved)
        return msgspec.json.decode(arrays["json"].tobytes(), type=kind, dec_hook=decode)
    except (SafetensorError, KeyError, msgspec.DecodeError) as error:
        raise damaged(error) from error


def damaged(error: Exception) -> InputError:
    return InputError(f"A stored model is damaged ({error}). Fit new models by running without --reuse.")
