"""Says whether zero-copy works on this machine. Exits with 0 only if all that it examines works."""

import argparse
import sys

import glcuda

from . import _core


def diagnose() -> bool:
    if sys.platform == "win32":
        print("This examines only CUDA on Windows. Add --self-test to examine GL as well.")
        found = glcuda.diagnose()
        print("CUDA driver: ", found.driver or found.advice[0])
        print("CUDA devices:", ", ".join(found.devices) or "none")
        return bool(found.devices)
    context = None
    try:
        context = glcuda.HeadlessContext()
    except glcuda.Error as error:
        print(error)
    found = glcuda.diagnose()
    print(found, end="")
    return context is not None and found.verdict == glcuda.Verdict.zero_copy


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m glcuda", description=__doc__)
    parser.add_argument(
        "--self-test", action="store_true", help="try everything, and print a page for a bug report"
    )
    parser.add_argument("--json", action="store_true", help="print the self-test's page as JSON")
    parser.add_argument(
        "--reproduce-faults",
        action="store_true",
        help="also provoke the driver's known faults; use a GPU that nothing else is using",
    )
    parser.add_argument("--self-test-part", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.self_test_part:
        _core.self_test_part(arguments.self_test_part)
    if (arguments.json or arguments.reproduce_faults) and not arguments.self_test:
        parser.error("--json and --reproduce-faults go with --self-test")
    if not arguments.self_test:
        return 0 if diagnose() else 1
    page, passed = _core.self_test(
        sys.executable, "-m glcuda --self-test-part", arguments.json, arguments.reproduce_faults
    )
    print(page, end="")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
