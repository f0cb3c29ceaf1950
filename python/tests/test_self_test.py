import json

from support import ON_GPU, run_python

import glcuda
from glcuda import _core


def outcomes(page, section):
    return {r["name"]: r["outcome"] for r in json.loads(page)["results"] if r["section"] == section}


def test_every_check_passes_and_each_workaround_has_a_verdict():
    page = run_python("-m", "glcuda", "--self-test", "--json")
    assert set(outcomes(page, "checks").values()) == {"passed"}
    verdicts = outcomes(page, "workarounds")
    assert set(verdicts) == {workaround.name for workaround in glcuda.diagnose().workarounds}
    assert verdicts.pop("transfer_past_4gib") == "not run"
    assert not ON_GPU or set(verdicts.values()) <= {"needed", "not needed"}


def test_a_part_that_crashes_is_reported_and_fails_the_run():
    page, passed = _core.self_test("sh", "-c 'echo last words; kill -SEGV $$'", True)
    assert not passed and set(outcomes(page, "checks").values()) == {"crashed"}


def test_no_child_is_started_for_a_reproduction_that_faults_the_gpu(tmp_path):
    started = tmp_path / "started"
    _core.self_test("sh", f"-c 'echo $0 >> {started}'", True)
    parts = started.read_text().split()
    assert "layers_past_4gib" in parts and "transfer_past_4gib" not in parts
