"""Forms that derive their labels, units, tooltips and limits from the settings tree."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from numbers import Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from qtpy.QtCore import Signal
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QLabel,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from napari_simpa.errors import SimpaError
from napari_simpa.gui.controls import Choice, fold
from napari_simpa.gui.panel import Note
from napari_simpa.gui.session import Session
from napari_simpa.settings.base import Section

AUTOMATIC = "automatic"
_NAMES = {name.lower(): name for name in ("EMCCD", "sCMOS", "SiMPa", "SiMPa_X", "SuReSim")}


def spelled(option: Any) -> str:
    """A setting's value, as a list shows it."""
    return _NAMES.get(option) or str(option).replace("_", " ").capitalize()


class Form(QWidget):
    """Edits `value`, a section. `keys` picks fields, with dots for nested ones.

    An empty field stands for its default. Expert fields are folded away.
    """

    changed = Signal()

    def __init__(self, value: Section, keys: Iterable[str] | None = None) -> None:
        super().__init__()
        self.value: Any = value
        self.editors: dict[str, Any] = {}
        self.problem = Note()
        self._fields = {key: _field(value, key) for key in keys or plain_keys(value)}
        self._rows: dict[str, list[QWidget]] = {}
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        expert = [key for key, field in self._fields.items() if _shown(field).get("expert")]
        layout.addWidget(self._grid([key for key in self._fields if key not in expert]))
        if expert:
            layout.addWidget(fold("Expert settings", self._grid(expert)))
        layout.addWidget(self.problem)
        self.set_value(value)

    def set_value(self, value: Section) -> None:
        self.value = value
        for key, editor in self.editors.items():
            current = lookup(value, key)
            if isinstance(editor, QCheckBox):
                editor.setChecked(current)
            elif isinstance(editor, QComboBox):
                editor.setCurrentIndex(max(0, editor.findData(current)))
            elif not (editor.isModified() and editor.hasFocus()):
                editor.setText(_text(current, digits=10))

    def show_measured(self, values: Mapping[str, Any]) -> None:
        """Show, in each empty field, the number that is used instead, or words on it."""
        for key, editor in self.editors.items():
            if isinstance(editor, QLineEdit):
                value = values.get(key, AUTOMATIC)
                is_number = isinstance(value, Real)
                text = f"{_text(value, digits=4)} (auto)" if is_number else value
                editor.setPlaceholderText(text or AUTOMATIC)

    def show_field(self, key: str, visible: bool) -> None:
        for widget in self._rows[key]:
            widget.setVisible(visible)

    def commit(self, key: str, entry: Any) -> None:
        """Take one edited value, or raise `SimpaError`."""
        try:
            self.value = type(self.value).model_validate({**dict(self.value), key: entry})
        except ValidationError as error:
            raise SimpaError(f"{self._fields[key].title}: {error.errors()[0]['msg']}.") from error

    def _grid(self, keys: list[str]) -> QWidget:
        holder = QWidget()
        grid = QGridLayout(holder)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        grid.setColumnStretch(0, 6)
        grid.setColumnStretch(1, 5)
        for line, key in enumerate(keys):
            field = self._fields[key]
            aside = ",\N{NO-BREAK SPACE}".join(
                filter(None, map(_shown(field).get, ("symbol", "unit")))
            )
            label = QLabel(f"{field.title} ({aside})" if aside else field.title)
            label.setWordWrap(True)
            self.editors[key] = _editor(field, partial(self._edit, key))
            self._rows[key] = [label, self.editors[key]]
            for column, widget in enumerate(self._rows[key]):
                widget.setToolTip(field.description)
                grid.addWidget(widget, line, column)
        return holder

    def _edit(self, key: str, entry: Any) -> None:
        field = self._fields[key]
        try:
            if entry == "":
                entry = field.default
            elif float in _types(field):
                entry = _decimal_point(entry, field)
            self.commit(key, entry)
        except SimpaError as error:
            self.set_value(self.value)
            self.problem.setText(str(error))
        else:
            self.set_value(self.value)
            self.problem.setText("")
            self.changed.emit()


class SettingsForm(Form):
    """Edits the session's settings. Each name is a key ("effort") or a whole section ("camera")."""

    def __init__(self, session: Session, *names: str) -> None:
        settings = session.settings
        keys: list[str] = []
        for name in names:
            found = lookup(settings, name)
            is_section = isinstance(found, Section)
            keys += [f"{name}.{key}" for key in plain_keys(found)] if is_section else [name]
        super().__init__(settings, keys)
        self._session = session
        session.settings_changed.connect(self._follow)

    def commit(self, key: str, entry: Any) -> None:
        try:
            self._session.change({key: entry})
        except SimpaError as error:
            label = str(self._fields[key].title)
            raise SimpaError(str(error).replace(f"The setting {key}", label)) from None

    def _follow(self) -> None:
        self.set_value(self._session.settings)


def lookup(section: Section, key: str) -> Any:
    return reduce(getattr, key.split("."), section)


def plain_keys(section: Section) -> list[str]:
    """The fields that hold one number, word or switch."""
    return [
        key
        for key, field in type(section).model_fields.items()
        if field.title and (_options(field) or {bool, int, float, str} & set(_types(field)))
    ]


def _field(section: Section, key: str) -> FieldInfo:
    parent, _, name = key.rpartition(".")
    return type(lookup(section, parent) if parent else section).model_fields[name]


def _shown(field: FieldInfo) -> Mapping[str, Any]:
    return field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}


def _types(field: FieldInfo) -> tuple[Any, ...]:
    is_union = get_origin(field.annotation) in (Union, UnionType)
    return get_args(field.annotation) if is_union else (field.annotation,)


def _options(field: FieldInfo) -> list[Any]:
    literals = [kind for kind in _types(field) if get_origin(kind) is Literal]
    return [option for literal in literals for option in get_args(literal)]


def _editor(field: FieldInfo, edit: Callable[[Any], None]) -> QWidget:
    if field.annotation is bool:
        box = QCheckBox()
        box.clicked.connect(lambda: edit(box.isChecked()))
        return box
    if options := _options(field):
        automatic = {AUTOMATIC.title(): None} if NoneType in _types(field) else {}
        choice = Choice(automatic | {spelled(option): option for option in options})
        choice.activated.connect(lambda index: edit(choice.itemData(index)))
        return choice
    line = QLineEdit()
    line.setPlaceholderText(AUTOMATIC if field.default is None else "")

    def finish() -> None:
        if line.isModified():
            line.setModified(False)
            edit(line.text().strip())

    line.editingFinished.connect(finish)
    return line


def _text(value: Any, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.{max(digits, len(f'{value:.0f}'))}g}"  # Whole digits are never rounded.
    return "" if value is None else str(value)


def _decimal_point(text: str, field: FieldInfo) -> str:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        whole, decimal = text.replace(",", ""), text.replace(",", ".")
        raise SimpaError(f"{field.title}: {text} could mean {whole} or {decimal}; retype it.")
    return text.replace(",", ".")
