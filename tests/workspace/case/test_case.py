import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import binary_dilation
from scipy.stats import binomtest
from typer.testing import CliRunner

import napari_pixelclust as pc
from napari_pixelclust.batch.output import records
from napari_pixelclust.cli import app
from napari_pixelclust.core import limits
from napari_pixelclust.workspace.case.open_field import OpenField

RELEASED = Path(__file__).parents[2] / "released"


@pytest.fixture
def work(slide_of):
    return slide_of()


def opened(work):
    (case,) = pc.open_cases(work / "out").values()
    return case


def rerun(work, recipe=None):
    pc.run_batch(work / "slide", recipe or pc.Recipe("malaria"), work / "out", workers=1)
    return opened(work)


def whole(case, query):
    return list(case.cells.query(f"not touches_border and {query}").itertuples())


def counts(case):
    return np.array([case.summary["infected_cells"], case.summary["red_cells"]])


def row(case, cell):
    return case.cells.set_index(["file", "label"]).loc[cell.file, cell.label]


def test_a_case_pools_its_fields(work):
    case, films = opened(work), [pc.analyze_malaria(pc.read_image(path)) for path in sorted(work.glob("slide/*"))]
    infected, cells = (sum(film.summary[key] for film in films) for key in ("infected_cells", "red_cells"))
    summary, interval = case.summary, binomtest(infected, cells).proportion_ci(method="wilson")
    assert (case.name, summary["fields"], *counts(case)) == ("slide", 3, infected, cells)
    assert summary["parasitemia_high_percent"] == pytest.approx(100 * interval.high)
    assert summary["parasites_per_ul"] == pytest.approx(5e6 * infected / cells)
    assert case.fields["red_cells"].tolist() == [film.summary["red_cells"] for film in films]
    first = case.cells.query("file == 'field 0.png'")
    pd.testing.assert_frame_equal(first[list(films[0].table)], films[0].table, check_dtype=False)
    case.describe(red_cells_per_ul=4e6, species="P. vivax")
    assert opened(work).summary["parasites_per_ul"] == pytest.approx(4e6 * infected / cells)


def test_verdicts_change_the_figure_and_confirming_is_no_correction(work):
    case = opened(work)
    before, (clean, other, *_), infected = counts(case), whole(case, "not infected"), whole(case, "infected")[0]
    case.set(clean.file, clean.label, infected=True)
    case.set(other.file, other.label, rejected=True)
    case.set(work / "slide" / infected.file, infected.label, infected=np.True_)
    case = opened(work)
    assert (counts(case) - before).tolist() == [1, -1]
    columns = ["infected", "infected_automatic", "reviewed", "corrected", "decided_by"]
    assert row(case, clean)[columns].tolist() == [True, False, True, True, "reader"]
    assert row(case, infected)[columns].tolist() == [True, True, True, False, "reader"]
    assert (case.summary["reviewed_cells"], case.summary["corrected_cells"]) == (3, 2)
    rest = case.next_cells(10_000)
    assert len(rest) == len(case.cells) - 3
    for _, calls in rest.groupby(["touches_border", "infected"]):
        assert calls["confidence"].round(4).is_monotonic_increasing
    assert rest["touches_border"].is_monotonic_increasing
    pd.testing.assert_frame_equal(rest, case.cells.loc[rest.index])


@pytest.mark.parametrize(
    ("file", "label", "annotations", "words"),
    [
        ("field 9.png", 1, {"infected": True}, "no field"),
        ("field 0.png", 9999, {"infected": True}, "no cell"),
        ("field 0.png", 1, {"infectd": True}, "Did you mean 'infected'"),
        ("field 0.png", 1, {"infected": "no"}, "True, False"),
        ("field 0.png", 1, {}, "Say what"),
    ],
)
def test_a_mistaken_verdict_is_refused_and_not_stored(work, file, label, annotations, words):
    with pytest.raises(pc.InputError, match=words):
        opened(work).set(file, label, **annotations)
    assert not opened(work).cells["reviewed"].any()


def test_a_lesson_spares_verdicts_can_be_undone_and_goes_into_a_recipe(work):
    case = opened(work)
    start, taught = case.cells, whole(case, "infected")[:-1]
    case.set_many((cell.file, cell.label, {"infected": False}) for cell in taught)
    unlearnt = case.cells
    case.learn()
    learnt, chance = (
        opened(work).cells,
        lambda cells: cells["confidence"].where(cells["infected"], 1 - cells["confidence"]),
    )
    pd.testing.assert_frame_equal(learnt, case.cells)
    pd.testing.assert_series_equal(learnt["infected_automatic"], start["infected"], check_names=False)
    assert not learnt.query("reviewed")["infected"].any()
    assert (chance(learnt) < chance(start))[start["infected"] & ~learnt["reviewed"]].all()

    case.recipe().save(work / "recipe.json")
    film = pc.load_recipe(work / "recipe.json").apply(pc.read_image(work / "slide/field 2.png"))
    own = learnt.query("file == 'field 2.png'")
    assert film.table["infected"].tolist() == own["infected_learnt"].tolist()
    assert film.table["infected_automatic"].tolist() == own["infected_automatic"].tolist()
    assert "lesson_applied" in [note.code for note in film.notes]
    case.undo()
    pd.testing.assert_frame_equal(case.cells, unlearnt)
    case.redo()
    case.forget()
    pd.testing.assert_frame_equal(case.cells, unlearnt)


def test_a_lesson_for_other_networks_is_not_applied(film):
    recipe = pc.load_recipe(Path(__file__).with_name("lesson_for_other_networks.json"))
    result, plain = recipe.apply(film.image[:400, :500]), pc.analyze_malaria(film.image[:400, :500])
    assert result.table["infected"].tolist() == plain.table["infected"].tolist()
    assert [note.level for note in result.notes if note.code == "lesson_outdated"] == ["warning"]


def test_look_alikes_part_the_infected_from_the_clean(work):
    kinds = opened(work).look_alikes()
    assert len(kinds) > 1
    assert sum(min(kind["infected"].sum(), (~kind["infected"]).sum()) for kind in kinds) <= 1


def test_copies_and_overlaps_count_once(tmp_path):
    (slide := tmp_path / "slide").mkdir()
    film = pc.synthetic_thin_film((700, 1300), seed=4)
    Image.fromarray(film.image[:, :850]).save(slide / "a.png")
    Image.fromarray(film.image[:, 450:]).save(slide / "b.png")
    shutil.copy(slide / "a.png", slide / "c.png")
    Image.fromarray(np.rot90(film.image[:, 450:])).save(slide / "d.jpg", quality=92)
    case, truth = rerun(tmp_path), pc.analyze_malaria(film.image).summary
    assert case.fields["reason"].tolist() == ["", "", "It is a copy of a.png.", "It is a copy of b.png."]
    assert counts(case) == pytest.approx([truth["infected_cells"], truth["red_cells"]], abs=2)
    assert case.fields["red_cells"][:2].sum() > 1.2 * truth["red_cells"]
    before, twin = counts(case), whole(case, "duplicate and not infected and file == 'b.png'")[0]
    for infected in (True, False):  # a verdict on either sighting holds for the cell
        case.set(twin.file, twin.label, infected=infected)
        assert counts(case)[0] == before[0] + infected
    case.include("c.png")
    assert (counts(case).tolist(), case.summary["fields"]) == (before.tolist(), 3)
    case.include("a.png", False)
    case.include("c.png", False)
    assert counts(case)[1] == case.fields["red_cells"][1]


def test_an_unusable_field_stays_out_until_the_reader_includes_it(work):
    before = counts(opened(work))
    Image.fromarray(pc.synthetic_thin_film((500, 600), seed=7).image // 24).save(work / "slide/lamp off.png")
    case = rerun(work)
    field = case.fields.iloc[-1]
    assert (field["usable"], field["included"], bool(field["reason"]), *counts(case)) == (False, False, True, *before)
    case.include(field["file"])
    assert counts(opened(work))[1] > before[1] + 20
    case.undo()
    assert (counts(case).tolist(), case.fields["usable"].iloc[-1]) == (before.tolist(), False)


def test_two_folders_are_two_patients_also_with_the_same_pictures(work):
    shutil.copytree(work / "slide", work / "all/anna")
    shutil.copytree(work / "slide", work / "all/ben")
    (work / "all/ben/field 2.png").unlink()
    run = CliRunner().invoke(app, ["malaria", str(work / "all"), "--out", str(work / "both"), "--workers", "1"])
    assert ("anna: 3 field(s)" in run.output, "ben: 2 field(s)" in run.output) == (True, True)
    pc.open_cases(work / "both")["anna"].set("anna/field 0.png", 1, rejected=True)
    assert [case.summary["reviewed_cells"] for case in pc.open_cases(work / "both").values()] == [1, 0]
    pc.run_batch(work / "all", pc.Recipe("malaria"), work / "both", workers=1)
    assert "1 cell(s) reviewed" in (work / "both/report.html").read_text("utf-8")


def test_another_patient_under_the_same_names_gets_none_of_the_review(work):
    case = opened(work)
    case.set("field 0.png", 1, infected=True)
    case.describe(slide="Anna")
    for seed, path in enumerate(work.glob("slide/*"), 10):
        put_film(path, seed)
    summary = rerun(work).summary
    assert (summary["reviewed_cells"], summary["slide"]) == (0, "")


def test_verdicts_survive_new_fields_other_options_and_a_move(work):
    case = opened(work)
    cell, lost = whole(case, "not infected")[0], whole(case, "file == 'field 2.png'")[0]
    case.set(cell.file, cell.label, infected=True)
    case.set(lost.file, lost.label, rejected=True)
    put_film(work / "slide/a first field.png", 5)
    put_film(work / "slide/field 2.png", 6)
    rerun(work, pc.Recipe("malaria", {"cell_diameter": 50}))
    case = opened(work := work.rename(work.with_name("moved")))
    (kept,) = case.cells.query("reviewed").itertuples()
    assert (kept.file, kept.infected, kept.y, kept.x) == (
        cell.file,
        True,
        pytest.approx(cell.y, abs=5),
        pytest.approx(cell.x, abs=5),
    )
    assert case.unmatched[["file", "y", "rejected"]].values.tolist() == [["field 2.png", lost.y, True]]
    (work / "slide/field 0.png").unlink()
    assert case.fields.query("image_missing")["file"].tolist() == ["field 0.png"]
    case.write_report(work / "report.html")
    assert all(words in (work / "report.html").read_text("utf-8") for words in ("image is missing", "No cell matches"))
    assert "field 0.png is missing" in OpenField(case, case.state, 1).problem


def put_film(path, seed):
    Image.fromarray(pc.synthetic_thin_film((500, 600), seed=seed).image).save(path)


def test_a_folder_that_is_used_again_holds_only_the_next_patient(work):
    opened(work).describe(slide="Anna")
    for path in work.glob("slide/*"):
        path.unlink()
    put_film(work / "slide/next.png", 20)
    assert ((case := rerun(work)).fields["file"].tolist(), case.summary["slide"]) == (["next.png"], "")
    assert len(list(work.glob("out/set-aside*/*.cells.csv"))) == 3


def test_a_review_follows_its_images_through_renaming_and_retaking(work):
    for path in work.glob("slide/field [12].png"):
        path.rename(work / path.name)
    rerun(work).describe(reader="AB")  # the journal starts when only the first field is done
    for path in work.glob("field *.png"):
        path.rename(work / "slide" / path.name)
    rerun(work).set("field 1.png", 1, rejected=True)
    put_film(work / "slide/field 0.png", 21)
    (work / "slide/field 2.png").unlink()
    (work / "out/review/empty.jsonl").touch()
    pc.run_batch((work / "slide").rename(work / "Anna"), pc.Recipe("malaria"), work / "out", workers=1)
    assert ((case := opened(work)).name, case.summary["reviewed_cells"], case.summary["reader"]) == ("Anna", 1, "AB")

    (other := work / "other/Anna").mkdir(parents=True)
    put_film(other / "a.png", 22)
    pc.run_batch(other, pc.Recipe("malaria"), work / "out", workers=1)
    assert [case.summary["reviewed_cells"] for case in pc.open_cases(work / "out").values()] == [0, 1]


def test_a_large_image_keeps_its_verdicts_when_it_is_copied(work, monkeypatch):
    monkeypatch.setattr(records, "_MAX_HASHED", 0)
    rerun(work).set("field 1.png", 1, rejected=True)
    shutil.copytree(work, copy := work.with_name("copy"))
    shutil.rmtree(work)
    assert rerun(copy).summary["reviewed_cells"] == 1


def test_an_image_that_was_replaced_is_not_shown_under_the_old_calls(work):
    put_film(work / "slide/field 0.png", 23)
    case = opened(work)
    assert "has changed" in OpenField(case, case.state, 0).problem


def test_a_slide_that_is_run_with_its_own_recipe_does_not_learn_twice(work):
    case = opened(work)
    case.set_many((cell.file, cell.label, {"infected": False}) for cell in whole(case, "infected")[:-1])
    case.learn()
    once, again = case.state.lesson, rerun(work, case.recipe()).state.lesson
    assert np.linalg.norm(again.weights) < 0.6 * np.linalg.norm(once.weights)


def test_painting_is_stored_undone_and_kept_by_a_rerun(work):
    case = opened(work)
    before, (painted, erased, judged) = counts(case), whole(case, "not infected and file == 'field 0.png'")[:3]
    case.set(judged.file, judged.label, rejected=True)
    field = OpenField(case, case.state, 0)
    field.result()
    field.review.labels["classes"][round(painted.y) :, round(painted.x) :][:4, :4] = 2
    field.save()
    field.review.labels["cells"][field.review.labels["cells"] == erased.label] = 0
    field.save()
    case = rerun(work, pc.Recipe("malaria", {"method": "kmeans"}))
    assert (counts(case) - before).tolist() == [1, -2]
    assert row(case, painted)[["infected", "infected_automatic", "corrected", "reviewed"]].tolist() == [
        True,
        False,
        True,
        True,
    ]
    np.testing.assert_array_equal(OpenField(case, case.state, 0).review.labels["cells"], field.review.labels["cells"])
    for change in ([1, -1], [0, -1], [0, 0]):
        case.undo()
        assert (counts(case) - before).tolist() == change


def test_a_stroke_takes_back_no_rejection_and_a_dab_is_no_cell(work):
    case = opened(work)
    case.set((cell := whole(case, "file == 'field 0.png'")[0]).file, cell.label, rejected=True)
    before, field = counts(case), OpenField(case, case.state, 0)
    field.result()
    classes = field.review.labels["classes"]
    y, x = np.argwhere(~binary_dilation(classes, iterations=6, border_value=1))[0]
    for window, value in ((np.s_[y : y + 2, x : x + 2], 1), ((round(cell.y), round(cell.x)), 0)):
        classes[window] = value
        field.save()
        assert (counts(case).tolist(), case.summary["reviewed_cells"]) == (before.tolist(), 1)


def test_two_windows_share_verdicts_and_never_paint_over_each_other(work):
    one, other = opened(work), opened(work)
    fields = [OpenField(case, case.state, 0) for case in (one, other)]
    one.set("field 0.png", 1, rejected=True)
    other.set("field 0.png", 2, rejected=True)
    for label, field in enumerate(fields, 3):
        field.review.labels["cells"][field.review.labels["cells"] == label] = 0
    fields[0].save()
    with pytest.raises(pc.InputError, match="another window"):
        fields[1].save()
    pd.testing.assert_frame_equal(one.cells, other.cells)
    assert one.cells["label"][:3].tolist() == [1, 2, 4]
    assert one.cells["rejected"].sum() == 2


def test_two_processes_write_at_once_and_a_torn_line_loses_nothing_else(work):
    script = (
        "import sys, napari_pixelclust as pc; case = pc.open_cases(sys.argv[1])['slide']\n"
        "for label in range(1, 21): case.set(sys.argv[2], label, rejected=True)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, work / "out", f"field {n}.png"]) for n in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    (journal,) = work.glob("out/review/*.jsonl")
    journal.write_bytes(journal.read_bytes() + b'{"event": "verdi')
    opened(work).set("field 2.png", 1, rejected=True)
    assert ((case := opened(work)).summary["reviewed_cells"], case.damaged_lines) == (41, 1)


def test_a_newer_journal_is_refused_and_a_damaged_field_is_left_out(work):
    opened(work).set("field 0.png", 1, rejected=True)
    (work / "out/field 1.png.result.npz").write_bytes(b"PK")
    assert opened(work).fields["included"].tolist() == [True, False, True]
    assert "field 1.png.result.npz" in opened(work).fields["reason"][1]
    assert rerun(work).fields["included"].all()
    (journal,) = work.glob("out/review/*.jsonl")
    journal.write_text(journal.read_text("utf-8").replace('"version": 1', '"version": 99'), "utf-8")
    with pytest.raises(pc.InputError, match="upgrade"):
        _ = opened(work).summary


ACTIONS = st.sampled_from(["infected", "rejected", "learn", "forget", "exclude", "undo", "redo"])


@settings(max_examples=10)
@given(steps=st.lists(st.tuples(ACTIONS, st.integers(0, 2), st.integers(1, 9)), max_size=12))
def test_any_steps_reopen_as_they_were_and_can_all_be_undone(work, steps):
    shutil.rmtree(work / "out/review", ignore_errors=True)
    start = (case := opened(work)).cells
    for action, number, label in steps:
        if action in ("infected", "rejected"):
            case.set(f"field {number}.png", label, **{action: label % 2 > 0})
        elif action == "exclude":
            case.include(f"field {number}.png", False)
        else:
            getattr(case, action)()
    pd.testing.assert_frame_equal(opened(work).cells, case.cells)
    for _ in steps:
        case.undo()
    pd.testing.assert_frame_equal(case.cells, start)


@pytest.mark.parametrize("task", ["malaria", "cervical"])
def test_the_report_stands_alone_and_keeps_text_as_text(slide_of, task):
    case = opened(work := slide_of(task))
    case.describe(slide="<script>A&B", reader="=Zoë")
    case.include("field 1.png", False)
    case.write_report(work / "report.html")
    page, pictured = (
        (work / "report.html").read_text("utf-8"),
        "infected" if task == "malaria" else "kind == 'epithelial'",
    )
    assert ("<script>" in page, "&lt;script&gt;A&amp;B" in page, "=Zoë" in page, "left it out" in page) == (
        False,
        *[True] * 3,
    )
    assert page.count("data:image/jpeg") == min(
        36, len(case.cells.query(pictured + " and not touches_border" * (task == "malaria")))
    )
    assert page.count("data:image/png") == (task == "cervical")
    assert pd.read_csv(work / "report.cells.csv")["file"].tolist() == case.cells["file"].tolist()


def test_a_pap_smear_leads_with_the_most_atypical_cells_of_all_fields(slide_of):
    case = opened(work := slide_of("cervical"))
    tables = pd.concat([pc.analyze_cervical(pc.read_image(path)).table for path in sorted(work.glob("slide/*"))])
    epithelial, first = tables.query("kind == 'epithelial'"), case.next_cells(5)
    assert first["review_rank"].tolist() == [1, 2, 3, 4, 5]
    assert case.summary["median_nucleus_area_px"] == epithelial["nucleus_area_px"].median()
    case.set(first["file"].iloc[0], first["label"].iloc[0], kind="inflammatory")
    assert case.summary["epithelial_cells"] == len(epithelial) - 1


def test_a_lesson_hides_no_atypical_cell(slide_of):
    case = opened(slide_of("cervical"))
    leading = case.next_cells(12)
    case.set_many((cell.file, cell.label, {"kind": "inflammatory"}) for cell in leading[:8].itertuples())
    case.learn()
    assert case.summary["learnt_cells"] > 0
    assert set(leading.index[8:]) <= set(case.next_cells(16).index)


def test_a_whole_slide_is_a_case_of_its_own(work, film, monkeypatch):
    monkeypatch.setattr(limits, "LARGE_VALUES", 2_000_000)
    tifffile.imwrite(work / "slide/scan.tif", np.hstack([film.image, film.image[::-1]]), tile=(256, 256))
    pc.run_batch(work / "slide", pc.Recipe("malaria"), work / "out", workers=1)
    cases = pc.open_cases(work / "out")
    assert list(cases) == ["slide", "scan.tif"]
    cell = whole(case := cases["scan.tif"], "not infected and x > 1800")[0]
    case.set(cell.file, cell.label, infected=True)
    field = OpenField(case, case.state, 0, (cell.y, cell.x))
    label = field.review.labels["cells"][tuple(np.round((cell.y, cell.x) - field.corner).astype(int))]
    assert (field.label_in_field(label), field.is_editable) == (cell.label, False)
    assert field.result().table.query("reviewed")["label"].tolist() == [label]


def test_results_of_the_first_release_open_as_cases(tmp_path):
    with tarfile.open(RELEASED / "batch_1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    rows, cases = pd.read_csv(tmp_path / "results/summary.csv"), pc.open_cases(tmp_path / "results")
    assert [case.summary["red_cells"] for case in cases.values()] == rows["red_cells"].tolist()
    (case := cases["films"]).set("a.png", 1, infected=True)
    case.learn()
    case.write_report(tmp_path / "report.html")
    assert OpenField(case, case.state, 0).result().table["infected"][0]
    recipe = pc.Recipe("malaria", json.loads((tmp_path / "results/recipe.json").read_bytes())["options"])
    pc.run_batch(tmp_path / "films", recipe, tmp_path / "results", workers=1)
    summary = pc.open_cases(tmp_path / "results")["films"].summary
    assert summary["reviewed_cells"] + summary["unmatched_verdicts"] == 1


def test_a_folder_without_results_is_refused(work):
    with pytest.raises(pc.InputError, match="does not hold a batch's results"):
        pc.open_cases(work / "slide")
