"""What every branch of the settings tree is made of."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, get_args

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
    field_validator,
)


class Section(BaseModel):
    """A frozen group of values that refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        validate_default=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _choice_in_any_case(cls, value: Any, info: ValidationInfo) -> Any:
        """People write "EMCCD" and "sCMOS"."""
        if not isinstance(value, str) or value.islower():
            return value
        kind = cls.model_fields[info.field_name or ""].annotation
        choices = [*get_args(kind), *(word for each in get_args(kind) for word in get_args(each))]
        return value.lower() if value.lower() in choices else value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.model_dump() == other.model_dump()


def option(
    default: Any,
    label: str,
    tooltip: str,
    *,
    unit: str = "",
    symbol: str = "",
    expert: bool = False,
    **constraints: Any,
) -> Any:
    """A setting, with what forms show of it. A default of None means "measure it"."""
    shown: dict[str, Any] = {"unit": unit, "symbol": symbol, "expert": expert}
    return Field(default, title=label, description=tooltip, json_schema_extra=shown, **constraints)


def _read_array(value: Any, info: ValidationInfo) -> np.ndarray:
    if not isinstance(value, str):
        return np.asarray(value)
    path = Path(info.context or "") / value
    try:
        with path.open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError):
        raise ValueError(f"the file {path} is missing or is not a .npy array") from None


def _name_array(array: np.ndarray, info: SerializationInfo) -> str:
    content = f"{array.dtype}{array.shape}".encode() + array.tobytes()
    name = f"arrays/{hashlib.sha256(content).hexdigest()[:16]}.npy"
    if info.context is not None:
        info.context[name] = array
    return name


Array = Annotated[np.ndarray, PlainValidator(_read_array), PlainSerializer(_name_array)]
"""An array, dumped as a relative path named by its content.

Dumping collects the arrays in the context, a dictionary; validating reads them from the context,
a folder.
"""
