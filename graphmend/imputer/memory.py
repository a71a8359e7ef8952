"""What a run learns, kept so that a later run can fill new holes without fitting again.

Each memory is one safetensors file: its arrays, and JSON for the rest. Nothing is ever unpickled.
"""

from collections.abc import Callable
from typing import Any, TypeVar, get_origin

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from graphmend.graph_schema.errors import InputError
from graphmend.imputer.proposers.boosting import Trees

T = TypeVar("T")
Models = dict[str, bytes]
"""Saved memories, by name."""
Array = np.ndarray[Any, Any]


class Memory:
    def __init__(self, saved: bytes | None = None) -> None:
        self.is_recalled = saved is not None
        self._learned: dict[str, object] = {}
        try:
            self._arrays = safetensors.load(saved) if saved else {}
            self._saved = (
                msgspec.json.decode(self._arrays["json"].tobytes(), type=dict[str, msgspec.Raw]) if saved else {}
            )
        except (SafetensorError, KeyError, msgspec.DecodeError) as error:
            raise InputError(
                f"A stored model is damaged ({error}). Fit new models by running without --reuse."
            ) from error

    def learn(self, name: str, kind: Any, fit: Callable[[], T]) -> T:
        """Give what is saved under this name, whose type is `kind`, or else fit it."""
        if name not in self._learned:
            is_saved = name in self._saved
            self._learned[name] = (
                msgspec.json.decode(self._saved[name], type=kind, dec_hook=self._decode) if is_saved else fit()
            )
        learned: T = self._learned[name]  # type: ignore[assignment]
        return learned

    def holds(self, name: str) -> bool:
        return name in self._saved

    def saved_as(self, name: str) -> Models:
        """Nothing, if this memory was recalled: the store has it already."""
        arrays: dict[str, Array] = {}

        def encode(value: object) -> object:
            if isinstance(value, np.ndarray):
                arrays[str(len(arrays))] = np.ascontiguousarray(value)
                return len(arrays) - 1
            return value.text() if isinstance(value, Trees) else value.item()  # type: ignore[attr-defined]

        if self.is_recalled:
            return {}
        described = np.frombuffer(msgspec.json.encode(self._learned, enc_hook=encode), np.uint8)
        return {name: safetensors.save(arrays | {"json": described})}

    def _decode(self, kind: type, value: Any) -> object:
        return self._arrays[str(value)] if np.ndarray in (kind, get_origin(kind)) else Trees.from_text(value)
