"""Runs the examples of the manual on an installed nbits, as a reader would type them.

The `sh` and `python` blocks of a page run in order in one directory, where `model.onnx`
stands for the reader's own. The Python blocks share their names. A comment on the line
before a block changes that:

    <!-- not run: REASON -->    It is skipped.
    <!-- slow -->               It runs only if NBITS_SLOW_EXAMPLES is set.
    <!-- fails -->              It must end with exit status 1, or with an AssertionError.
    <!-- save as NAME -->       It is written to that file.
    <!-- output -->             The last block has printed these lines, where ... is any text.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import nbits

MANUAL = nbits.PREFIX / "share/nbits"
PAGES = [MANUAL / "README.md", *sorted(MANUAL.glob("docs/*.md"))]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MODEL = MANUAL / "testdata/golden/matmul-f32-b4-bs32-l0-m2-k128-n6-zp-bias-exact/model.onnx"

# Only these pages may ask for a checkout, and the first two do so for installing alone.
WITH_A_CHECKOUT = ["README.md", "install.md", "contributing.md", "architecture.md"]


def run_shell(code):
    command = ["bash", "-euo", "pipefail", "-c", code]
    done = subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.returncode, done.stdout


def run_python(code, names):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            exec(code, names)
        except AssertionError as error:
            return 1, f"{output.getvalue()}AssertionError: {error}"
    return 0, output.getvalue()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(MODEL, "model.onnx")
    names, output = {}, None
    for note, language, code in BLOCK.findall(page.read_text()):
        if note.startswith("not run: ") or (
            note == "slow" and not os.getenv("NBITS_SLOW_EXAMPLES")
        ):
            output = None
        elif note.startswith("save as "):
            Path(note.removeprefix("save as ")).write_text(code)
        elif note == "output":
            for line in code.splitlines() if output is not None else []:
                pattern = ".*".join(map(re.escape, line.strip().split("...")))
                assert re.search(pattern, output), f"expected\n{line}\nin\n{output}"
        elif language in ("sh", "python") and page.name != "contributing.md":
            assert note in ("", "slow", "fails")
            status, output = run_shell(code) if language == "sh" else run_python(code, names)
            assert status == (note == "fails"), f"{code}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_page_for_users_needs_a_checkout(page):
    assert page.name in WITH_A_CHECKOUT or not re.findall(r"tools/\w+|\.ci/\w+", page.read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "code", BLOCK.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], path
