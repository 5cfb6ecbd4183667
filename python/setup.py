"""Puts the checkout's built library into the package, so that `pip install ./python` needs nothing else."""

import shutil
from pathlib import Path

from setuptools import Distribution, setup  # type: ignore[import]
from setuptools.command.build_py import build_py  # type: ignore[import]

LIBRARY = Path(__file__).absolute().parent.parent / "build" / "libtickwire.so.0"


class BuildWithLibrary(build_py):  # type: ignore[misc]
    def run(self) -> None:
        super().run()
        if LIBRARY.exists():
            folder = Path(self.build_lib, "tickwire", "bundled")
            folder.mkdir(exist_ok=True)
            shutil.copy(LIBRARY, folder / LIBRARY.name)


class WithLibrary(Distribution):  # type: ignore[misc]
    def has_ext_modules(self) -> bool:
        """A wheel with the library in it is for one platform."""
        return LIBRARY.exists()


setup(cmdclass={"build_py": BuildWithLibrary}, distclass=WithLibrary)
