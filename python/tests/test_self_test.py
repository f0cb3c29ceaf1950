import json

from support import run_python

import glcuda
from glcuda import _core


def outcomes(page, section):
    return {r["name"]: r["outcome"] for r in json.loads(page)["results"] if r["section"] == section}


def test_every_check_passes():
    page = run_python("-m", "glcuda", "--self-test", "--json")
    assert set(outcomes(page, "checks").values()) == {"passed"}


def test_a_part_that_crashes_is_reported_and_fails_the_run():
    page, passed = _core.self_test("sh", "-c 'echo last words; kill -SEGV $$'", True, False)
    assert not passed and set(outcomes(page, "checks").values()) == {"crashed"}


def test_faults_are_reproduced_only_on_request_and_never_one_that_faults_the_gpu(tmp_path):
    def started(reproduce):
        log = tmp_path / str(reproduce)
        _core.self_test("sh", f"-c 'echo $0 >> {log}'", True, reproduce)
        return set(log.read_text().split())

    faults = {workaround.name for workaround in glcuda.diagnose().workarounds}
    assert not started(False) & faults
    assert faults - started(True) == {"transfer_past_4gib"}
