import re

import numpy as np
import pandas
import pytest
from files import CLASSES, INTENSITY, RGB, SURVEY, UNIT, lines, saved
from numpy.testing import assert_allclose, assert_array_equal

from skpointfeat.io import _text, read_cloud

SPACED, COMMAS, TABS = (lines(SURVEY, separator=mark) for mark in " ,\t")
EUROPEAN = lines(SURVEY, separator=";").replace(".", ",")
FORMS = {
    "spaces": SPACED,
    "aligned": lines(SURVEY, separator="   ", prefix="  ").replace("\n", " \n"),
    "tabs": TABS,
    "padded with tabs": lines(SURVEY, separator="\t\t", prefix="\t"),
    "commas and spaces": lines(SURVEY, separator=", "),
    "bars": lines(SURVEY, separator="|"),
    "no final break": COMMAS.rstrip(),
    "CRLF and a mark": "\ufeffx,y,z\r\n" + COMMAS.replace("\n", "\r\n"),
    "a mark and no header": "\ufeff" + SPACED,
    "UTF-16": ("X\tY\tZ\n" + TABS).encode("utf-16"),
    "a Latin-1 title": ("Relevé d'été\n" + COMMAS).encode("latin-1"),
    "a title of three words": "My first scan\n" + SPACED,
    "a title with numbers": "Scan 12 of 30 in 2024\n\nX Y Z\n" + SPACED,
    "a padded title": "Site 4;;\n;;\nx;y;z\n" + EUROPEAN + ";;\n",
    "a count": "40\n" + SPACED,
    "comments": "# 1 2 3\n" * 300 + SPACED.replace("\n", " # a, b\n\n// c d e f\n", 3) + "# end",
    "decimal commas": EUROPEAN,
    "decimal commas and spaces": SPACED.replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', COMMAS),
    "any order and case": '"z","Id","X","y"\n'
    + lines(SURVEY[:, 2], CLASSES, SURVEY[:, :2], separator=","),
    "units": "Z (m) Y (m) X [m]\n" + lines(SURVEY[:, ::-1]),
    "units after a mark": "Z/m y_m pos.x\n" + lines(SURVEY[:, ::-1]),
    "a date above the header": "2024 05 17\nz y x\n" + lines(SURVEY[:, ::-1]),
    "numbers as names": "x,y,z,0,1,2\n" + lines(SURVEY, RGB, separator=","),
    "a row of units": "z,y,x\nm,m,m\n" + lines(SURVEY[:, ::-1], separator=","),
    "survey names": "Northing Easting Elevation\n" + lines(SURVEY[:, [1, 0, 2]]),
    "numpy's header": "# z,y,x\n" + lines(SURVEY[:, ::-1]),
    "a closing separator": "x,y,z\n" + COMMAS.replace("\n", ",\n"),
    "hex colours": "c, x, y, z\n" + lines(SURVEY, separator=", ", prefix="#ff00aa, "),
    "placeholders": "nan nan nan\n" + SPACED + "1 2 NaN\n",
    "blank placeholders": "x;y;z\n" + EUROPEAN.replace("\n", "\n;;\n"),
    "pandas with its index": pandas.DataFrame(SURVEY, columns=list("xyz")).to_csv(),
    "pandas without names": pandas.DataFrame(SURVEY).to_csv(),
    "pandas with spaces": pandas.DataFrame(SURVEY).to_csv(index=False, sep=" "),
    "pandas without either": pandas.DataFrame(SURVEY).to_csv(index=False),
}


@pytest.fixture(params=["one block", "many blocks"])
def blocks(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(_text, "_FIRST_LINES", 8)
        monkeypatch.setattr(_text, "_BLOCK", 200)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_cloud(tmp_path, form):
    assert_array_equal(read_cloud(saved(tmp_path, "a.txt", FORMS[form])), SURVEY)


def test_cloudcompare_names(tmp_path):
    header = "//X,Y,Z,R,G,B,scalar_Intensity,Classification,Nx,Ny,Nz\n40\n"
    rows = lines(SURVEY, RGB, INTENSITY * 1.0, CLASSES * 1.0, UNIT, separator=",")
    channels = ["normals", "color", "intensity"]
    path = saved(tmp_path, "a.txt", header + rows)
    cloud, labels = read_cloud(path, channels=channels, labels="classification")
    assert_array_equal(cloud, np.column_stack([SURVEY, UNIT, RGB / 255, INTENSITY]))
    assert_array_equal(labels, CLASSES.astype(np.int64), strict=True)


def test_unnamed_normals_and_color_are_told_apart(tmp_path):
    modelnet = saved(tmp_path, "a.txt", lines(SURVEY, UNIT, separator=","))
    colored = saved(tmp_path, "a.xyz", lines(SURVEY, RGB))
    assert_array_equal(read_cloud(modelnet, channels="normals")[:, 3:], UNIT)
    assert_array_equal(read_cloud(colored, channels="color")[:, 3:], RGB / 255)
    for path, missing in [(modelnet, "color"), (colored, "normals"), (colored, "intensity")]:
        with pytest.raises(ValueError, match="columns="):
            read_cloud(path, channels=missing)


def test_pts_blocks(tmp_path, blocks):
    rows = lines(SURVEY, INTENSITY, RGB).splitlines(keepends=True)
    path = saved(tmp_path, "a.pts", "".join(["25\n", *rows[:25], "14\n", *rows[25:]]))
    cloud = read_cloud(path, channels=["intensity", "color"])
    assert_array_equal(cloud, np.column_stack([SURVEY, INTENSITY, RGB / 255]))
    with pytest.raises(ValueError, match="truncated, with 30 of the 40"):
        read_cloud(saved(tmp_path, "a.pts", "".join(["25\n", *rows[:25], "15\n", *rows[25:30]])))


def test_text_labels(tmp_path, blocks):
    names = np.array(["forêt", "low veg", "None", "wall #2"])[CLASSES % 4]
    text = "x,y,z,kind\n" + lines(SURVEY, names, separator=" , ")
    assert_array_equal(read_cloud(saved(tmp_path, "a.csv", text), labels="kind")[1], names)
    with pytest.raises(ValueError, match="'kind' does not hold one number"):
        read_cloud(tmp_path / "a.csv", channels="kind")
    with pytest.raises(ValueError, match="not in UTF-8"):
        read_cloud(saved(tmp_path, "a.csv", text.encode("latin-1")), labels="kind")


@pytest.mark.parametrize(
    ("text", "message", "cure"),
    [
        (lines(np.arange(40) * 2, SURVEY), "point number or x", {"columns": list("nxyz")}),
        (lines(CLASSES, SURVEY), "alone is whole", {"columns": list("nxyz")}),
        ("N E Z\n" + lines(SURVEY[:, [1, 0, 2]]), "which of the 3", {"columns": list("yxz")}),
        ("lat lon h\n" + lines(SURVEY[:, [1, 0, 2]]), "which of the 3", {"columns": list("yxz")}),
        ("p a b c\n" + lines(CLASSES, SURVEY), "'p a b c' looks like", {"columns": list("pxyz")}),
        ("x y z\n" + lines(CLASSES, SURVEY), "which of the 4", {"columns": list("pxyz")}),
        ("y x h\n" + lines(SURVEY[:, [1, 0, 2]]), "which of the 3", {"columns": list("yxz")}),
        ("//Z Y X in m\n" + lines(SURVEY[:, ::-1]), "which of the 3", {"columns": list("zyx")}),
        ("x x y z\n" + lines(CLASSES, SURVEY), "could mean any", {"columns": list("pxyz")}),
        (lines(SURVEY, prefix="BM "), "'BM' for a coordinate", {"columns": list("pxyz")}),
    ],
)
def test_an_ambiguity_is_named_and_can_be_settled(tmp_path, text, message, cure):
    path = saved(tmp_path, "a.txt", text)
    with pytest.raises(ValueError, match=f"a.txt: .*{message}.*columns="):
        read_cloud(path)
    assert_array_equal(read_cloud(path, **cure), SURVEY)


@pytest.mark.parametrize("header", ["", "x,y,z\n"])
@pytest.mark.parametrize("style", ["{:.1f}", "{:.2f}", "{:.6f}", "{:.9g}", "{:.3e}", " {:.9g}"])
def test_commas_that_both_separate_and_mark_decimals(tmp_path, header, style):
    rows = "".join(",".join(map(style.format, row)) + "\n" for row in UNIT * 50)
    with pytest.raises(ValueError, match=r"a.csv: .* mark decimals as well as separate"):
        read_cloud(saved(tmp_path, "a.csv", header + rows.replace(".", ",")))


@pytest.mark.parametrize("style", ["{}", "{:04}", " {}"])
@pytest.mark.parametrize("top", [2, 10, 100, 10**6])
@pytest.mark.parametrize("color", [RGB, RGB * 0, RGB // 2 + 128])
def test_six_honest_integers_are_read(tmp_path, style, top, color):
    table = np.column_stack([np.random.default_rng(0).integers(top // 10, top, (40, 3)), color])
    text = "".join(",".join(map(style.format, row)) + "\n" for row in table)
    assert_array_equal(read_cloud(saved(tmp_path, "a.csv", text)), table[:, :3])


def test_integers_that_look_like_split_decimals_can_be_read(tmp_path):
    path = saved(tmp_path, "a.csv", "12,5,30,4,7,2\n11,6,31,2,8,3\n")
    with pytest.raises(ValueError, match=r"pass decimal='.'"):
        read_cloud(path)
    assert read_cloud(path, decimal=".").tolist() == [[12, 5, 30], [11, 6, 31]]


def test_a_repeated_name_is_not_guessed(tmp_path):
    path = saved(tmp_path, "a.txt", "x y z i i\n" + lines(SURVEY, INTENSITY, CLASSES))
    with pytest.raises(ValueError, match="'i' could mean any"):
        read_cloud(path, channels="i")
    assert_array_equal(read_cloud(path, channels="i (column 4)")[:, 3], INTENSITY)


def test_a_comma_that_could_mark_thousands(tmp_path):
    path = saved(tmp_path, "a.txt", "1,234\t2,500\t17\n3,000\t12,125\t18\n")
    with pytest.raises(ValueError, match="'1,234' could mark decimals or thousands"):
        read_cloud(path)
    assert_allclose(read_cloud(path, decimal=","), [[1.234, 2.5, 17], [3, 12.125, 18]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPACED + "1 2\n" + SPACED, "line 41, '1 2', has 2 cells"),
        ("x,y,z\n\n" + COMMAS + "1,2,3,4\n", "line 43, .* has 4 cells"),
        ("1,,3\n" + COMMAS, "line 1, .* has '' for a coordinate"),
        ("1,two,3\n" + COMMAS, "line 1, .* has 'two'"),
        (COMMAS + "#DIV/0!,2,3\n", "line 41, .* has '#DIV/0!'"),
        (EUROPEAN + "1.234,5;2;3\n", "line 41, .* has '1.234,5'"),
        (lines(SURVEY, RGB, separator=",").rsplit(",", 1)[0], "line 40, .* has 5 cells"),
        (lines(SURVEY, RGB).rsplit(" ", 1)[0], "line 40, .* has 5 cells"),
        (SPACED[:-5], "truncated in its last line"),
        (EUROPEAN[:-9], "truncated in its last line"),
        ("n,x,y,z\n" + lines(CLASSES, SURVEY, separator=",") + "Total,1,2,3\n", "summary"),
        ("x,y,z\n", "no points"),
        ("2024 05 17\n" + SPACED, "could be a title or a point"),
        ("//X Y Z\n50\n" + SPACED, "truncated, with 40 of the 50"),
        ("x,y,z,n\n" + lines(SURVEY, ["a"] * 38 + ['"b'] * 2, separator=","), "unclosed quote"),
    ],
)
def test_a_line_that_is_not_a_point_is_named(tmp_path, blocks, text, message):
    with pytest.raises(ValueError, match=f"a.csv: .*{message}"):
        read_cloud(saved(tmp_path, "a.csv", text))


@pytest.mark.parametrize(
    "rows", [[[0, 1, 2], [3, 4, 5]], [[1.5, 2, 3]], [[1.25, 2.75, 3.25]] * 6 + [[1, 2, 3.5]]]
)
def test_small_typed_tables_are_whole(tmp_path, rows):
    text = "\n".join(",".join(map(str, row)) for row in rows)
    assert read_cloud(saved(tmp_path, "a.csv", text)).tolist() == rows
