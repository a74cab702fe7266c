"""Reads a PyTorch state dict without PyTorch, and without executing code from the file."""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray


def _rebuild_tensor(storage: NDArray[Any], offset: int, shape: tuple[int, ...], *_: Any) -> Any:
    """Return a tensor's array. Strides are ignored, since a state dict is contiguous."""
    return storage[offset : offset + int(np.prod(shape))].reshape(shape)


_ALLOWED_GLOBALS = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): _rebuild_tensor,
    ("torch", "FloatStorage"): "<f4",
    ("torch", "LongStorage"): "<i8",
}


def read_state_dict(path: Path) -> dict[str, NDArray[np.float32]]:
    with ZipFile(path) as archive:
        root = archive.namelist()[0].partition("/")[0]

        class RestrictedUnpickler(pickle.Unpickler):
            def find_class(self, module: str, name: str) -> Any:
                if (module, name) not in _ALLOWED_GLOBALS:
                    raise pickle.UnpicklingError(f"{module}.{name} is not a tensor type")
                return _ALLOWED_GLOBALS[module, name]

            def persistent_load(self, storage_id: Any) -> Any:
                _, dtype, key, *_ = storage_id
                return np.frombuffer(archive.read(f"{root}/data/{key}"), dtype)

        with archive.open(f"{root}/data.pkl") as file:
            return dict(RestrictedUnpickler(file).load())
