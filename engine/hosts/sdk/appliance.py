"""`cerebras.sdk.client`: the jobs of a cluster, done on this machine. Only those that ask for a simulator run."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any, Self

from meshwright.engine.diagnostics import DiagnosticError, Severity
from meshwright.engine.hosts.calls import announce, bad_call, check_keywords, describe, warn
from meshwright.engine.hosts.environment import TOOLS, script_environment
from meshwright.engine.hosts.sdk import core_dumps, runtime
from meshwright.engine.hosts.sdk.artifacts import OUTPUT_IMAGE
from meshwright.engine.hosts.sdk.capture import offer_layout
from meshwright.engine.hosts.sdk.debug_util import CoreReader

_CLUSTER_KEYWORDS = ("disable_version_check", "resource_cpu", "resource_mem")
"""They say what a job asks of the cluster's scheduler."""
_ADDRESS = "%CMADDR%"


class _Job:
    """Has a working folder of its own, as on a worker node."""

    def __init__(self, keywords: dict[str, Any]) -> None:
        check_keywords(keywords, _CLUSTER_KEYWORDS)
        self._folder = Path(tempfile.mkdtemp(prefix="meshwright-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        pass

    def download_artifact(self, artifact_name: str, out_path: str | Path) -> str:
        """A folder comes as a `.tar.gz`. `out_path` is the file to write, or a folder to put it in."""
        source, copy = self._folder / artifact_name, Path(out_path)
        if not source.exists():
            raise bad_call("missing-file", f"the job's folder has no {artifact_name!r}")
        if copy.is_dir() or str(out_path).endswith("/"):
            copy /= f"{source.name}.tar.gz" if source.is_dir() else source.name
        with _moving_files():
            copy.parent.mkdir(parents=True, exist_ok=True)
            if not source.is_dir():
                return str(shutil.copyfile(source, copy))
            with tarfile.open(copy, "w:gz") as archive:
                archive.add(source, source.name)
        return str(copy)

    def _receive(self, artifact: Path, simulator: bool) -> None:
        """Fills the working folder from what SdkCompiler wrote, or from any folder."""
        if not simulator:
            raise bad_call("cmaddr", "meshwright never connects to a machine, so a job needs simulator=True")
        with _moving_files():
            if artifact.is_dir():
                shutil.copytree(artifact, self._folder, dirs_exist_ok=True)
            else:
                _unpack(artifact, self._folder)


class SdkCompiler(_Job):
    def __init__(self, **keywords: Any) -> None:
        super().__init__(keywords)

    def compile(self, app_path: str | Path, csl_main: str, options: str, out_path: str | Path = ".") -> str:
        """Returns the path of a `.tar.gz` that has the sources and `cslc`'s output folder."""
        from meshwright.engine.hosts.sdk import cslc

        sources, argv = Path(app_path).absolute(), [str(csl_main), *options.split()]
        name = f"cs_{hashlib.sha256(os.fsencode(shlex.join([str(sources), *argv]))).hexdigest()}"
        output = self._folder / name / (Path(os.path.normpath(cslc.parse_flags(argv).output)).name or "out")
        image = cslc.build(argv, sources, output)
        offer_layout(image)
        if not image.ok:
            raise DiagnosticError(*image.diagnostics)
        announce(each for each in image.diagnostics if each.severity is not Severity.HINT)
        with _moving_files():
            for file in filter(Path.is_file, list(sources.rglob("*.csl"))):
                copy = self._folder / name / file.relative_to(sources)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        return self.download_artifact(name, out_path)


class SdkLauncher(_Job):
    def __init__(self, artifact_path: str | Path, *, simulator: bool = False, **keywords: Any) -> None:
        super().__init__(keywords)
        self._receive(Path(artifact_path), simulator)

    def stage(self, artifact_path: str | Path) -> None:
        source = Path(artifact_path).absolute()
        with _moving_files():
            if source.is_dir():
                shutil.copytree(source, self._folder / source.name, dirs_exist_ok=True)
            else:
                shutil.copy(source, self._folder)

    def run(self, *commands: str) -> str:
        """Runs shell commands in turn, and returns what they print on standard output."""
        environment = script_environment()
        # On a worker node, `python` is the SDK's.
        environment["PATH"] = os.pathsep.join([str(TOOLS), str(Path(sys.executable).parent), environment["PATH"]])
        printed = ""
        for command in commands:
            if not isinstance(command, str):
                raise bad_call("bad-argument", f"a command must be a string, not {describe(command)}")
            if _ADDRESS in command:
                warn("cmaddr", f"{_ADDRESS} is empty here; the vendor's client may refuse it with simulator=True")
            words = ["bash", "-c", command.replace(_ADDRESS, "''")]
            ended = subprocess.run(words, cwd=self._folder, env=environment, stdout=subprocess.PIPE)
            printed += ended.stdout.decode(errors="replace")
            if ended.returncode:
                print(printed, end="")
                raise bad_call("command-failed", f"{command!r} ended with status {ended.returncode}")
        return printed


class SdkRuntime(_Job, runtime.SdkRuntime):
    def __init__(self, artifact_path: str | Path, *, simulator: bool = False, **keywords: Any) -> None:
        _Job.__init__(self, keywords)
        self._receive(Path(artifact_path), simulator)
        runtime.SdkRuntime.__init__(self, next(self._folder.glob(f"*/{OUTPUT_IMAGE}"), self._folder))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and not self._stopped:
            self.stop()

    def start(self) -> None:
        self.load()
        with chdir(self._folder):  # for sim.log
            self.run()

    def is_simulator(self) -> bool:
        return True


class debug_util(CoreReader):
    def __init__(self, artifact: str | Path, sdkruntime: SdkRuntime) -> None:
        """The runtime knows its artifact already."""
        if not isinstance(sdkruntime, SdkRuntime):
            raise bad_call("bad-argument", f"debug_util needs the SdkRuntime that ran, not {describe(sdkruntime)}")
        self._runtime = sdkruntime

    def _globals(self) -> core_dumps.Globals:
        return self._runtime._loaded("debug_util")


def _unpack(tarball: Path, folder: Path) -> None:
    """Only ordinary files, without the folder that holds them all, and nowhere but in `folder`."""
    with tarfile.open(tarball) as archive:
        for member in archive:
            parts = Path(member.name).parts[1:]
            if member.isfile() and parts and ".." not in parts and (content := archive.extractfile(member)):
                file = folder.joinpath(*parts)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.read())


@contextmanager
def _moving_files() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, EOFError):
        raise bad_call("unusable-file", "the artifact is neither a folder nor a whole .tar.gz") from None
    except OSError as fault:
        raise bad_call("unusable-file", f"{fault.filename or 'cannot copy'}: {fault.strerror or fault}") from None
