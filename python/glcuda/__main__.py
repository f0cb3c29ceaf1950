"""Prints a diagnosis of this machine. Exits with 0 only if all that it can examine works."""

import sys

import glcuda


def main() -> int:
    if sys.platform == "win32":
        print("Windows has no GL without a window, so only CUDA is examined here.")
        print("For GL, print(glcuda.diagnose()) in your program, with its context current.")
        found = glcuda.diagnose()
        print("CUDA driver: ", found.driver or found.advice[0])
        print("CUDA devices:", ", ".join(found.devices) or "none")
        return 0 if found.devices else 1
    context = None
    try:
        context = glcuda.HeadlessContext()
    except glcuda.Error as error:
        print(error)
    found = glcuda.diagnose()
    print(found, end="")
    return 0 if context and found.verdict == glcuda.Verdict.zero_copy else 1


if __name__ == "__main__":
    sys.exit(main())
