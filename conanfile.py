import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy


class Glcuda(ConanFile):  # type: ignore[misc]
    name = "glcuda"
    description = "Zero-copy sharing of buffers and images between CUDA and OpenGL"
    license = "MIT"
    package_type = "header-library"
    settings = "os", "compiler"
    exports_sources = "CMakeLists.txt", "LICENSE", "cmake/glcuda-*", "cmake/compiled/*", "include/*"
    implements = ("auto_header_only",)

    def set_version(self) -> None:
        project = Path(self.recipe_folder, "CMakeLists.txt").read_text()
        self.version = re.findall(r"project\(glcuda VERSION ([0-9.]+)", project)[0]

    def validate(self) -> None:
        if self.settings.get_safe("compiler.cppstd"):
            check_min_cppstd(self, 17)

    def package(self) -> None:
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))
        copy(self, "include/*", self.source_folder, self.package_folder)
        copy(self, "cmake/*", self.source_folder, self.package_folder)

    def package_info(self) -> None:
        self.cpp_info.bindirs, self.cpp_info.libdirs = [], []
        self.cpp_info.set_property("cmake_target_name", "glcuda::glcuda")
        # cuda.h is the consumer's own, and is found on their machine.
        self.cpp_info.set_property("cmake_build_modules", ["cmake/glcuda-conan.cmake"])
