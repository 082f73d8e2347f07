import pytest

from napari_simpa.gui.controls import fold
from napari_simpa.gui.forms import Form, SettingsForm
from napari_simpa.gui.panel import Note, Panel
from napari_simpa.settings import Frames


@pytest.fixture
def form(session, qtbot):
    qtbot.addWidget(form := SettingsForm(session, "emitter", "effort"))
    form.show()
    return form


def test_typing_clearing_and_choosing(form, session, type_into):
    field = form.editors["emitter.photons"]
    for text, value in [("2.5", 2.5), (" 2,5 ", 2.5), ("0,125", 0.125), ("1e3", 1000), ("", None)]:
        type_into(field, text)
        assert session.settings.emitter.photons == value
    form.editors["effort"].activated.emit(2)
    assert session.settings.effort == "thorough"


def test_a_bad_value_is_refused_by_its_label(form, session, type_into):
    field = form.editors["emitter.photons"]
    type_into(field, "900")
    for text, cause in [
        ("-1", "greater than 0"),
        ("x", "number"),
        ("nan", "finite"),
        ("1,500", "1500"),
    ]:
        type_into(field, text)
        assert form.problem.text().startswith("Brightness") and cause in form.problem.text()
        assert session.settings.emitter.photons == 900 and field.text() == "900"
    type_into(field, "800")
    assert not form.problem.isVisible()


def test_the_form_follows_the_session_and_folds_expert_fields(form, session):
    session.change({"emitter.density": 0.123456789, "effort": "fast"})
    assert form.editors["emitter.density"].text() == "0.123456789"
    assert form.editors["effort"].currentText() == "Fast"
    assert form.editors["emitter.sweeps"].visibleRegion().isEmpty()


def test_a_measured_value_keeps_its_whole_digits(form):
    form.show_measured({"emitter.photons": 65535.0, "emitter.density": 0.123456})
    shown = [form.editors[f"emitter.{key}"].placeholderText() for key in ("photons", "density")]
    assert shown == ["65535 (auto)", "0.1235 (auto)"]


def test_a_fold_grows_with_wrapped_text(dock, qtbot):
    panel, note = dock(Panel), Note("short")
    panel.resize(300, 600)
    panel.add(fold("Title", note)).toggleButton().click()
    note.setText("a good many words " * 20)
    qtbot.waitUntil(
        lambda: note.visibleRegion().boundingRect().height() >= note.heightForWidth(300)
    )


def test_a_free_standing_form(qtbot, type_into):
    qtbot.addWidget(form := Form(Frames()))
    with qtbot.waitSignal(form.changed):
        type_into(form.editors["stop"], "12")
    type_into(form.editors["start"], "-3")
    assert form.value == Frames(stop=12) and "First frame" in form.problem.text()
