"""A program's files in memory: parsing them, editing them, and writing copies."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from demac_compiler import libclang
from demac_compiler.build import MAX_SOURCE_BYTES
from demac_runtime import interrupts
from demac_runtime.errors import LimitError, Location, RequestError, SourceError, size_text, suggest

from ..errors import RefusedError
from . import languages
from .edits import Edit, braces_for, edits_for, splice_for
from .nodes import Node
from .query import Table, query
from .reading import Unit
from .texts import Text

PathLike = str | os.PathLike[str]


class Project:
    """C and C++ sources with their own headers. Edits change only this object, and never the user's files.

    `cache` is for analyses of the whole program, and is emptied by each commit.
    """

    def __init__(
        self,
        *sources: PathLike,
        include: Iterable[PathLike] = (),
        defines: Iterable[str] = (),
        libraries: Iterable[str] = (),
        library_folders: Iterable[PathLike] = (),
        texts: Mapping[str, str] | None = None,
    ) -> None:
        """`texts` are files that are not on disk, by name. Those that are not headers are sources."""
        self.include = tuple(Path(folder).absolute() for folder in include)
        self.defines, self.libraries = tuple(defines), tuple(libraries)
        self.library_folders = tuple(Path(folder).absolute() for folder in library_folders)
        self.cache: dict[object, object] = {}
        self._folder = Path.cwd()
        self._files: dict[Path, Text] = {}
        self._pending: list[Edit] = []
        for name, text in (texts or {}).items():
            path = Path(name).resolve()
            self._files[path] = Text(path, name, text.encode(errors="surrogateescape"))
        named = [
            *map(Path, sources),
            *(Path(name) for name in texts or () if not name.endswith((".h", ".hpp"))),
        ]
        if not named:
            raise RequestError("there is no source to read")
        for define in self.defines:
            if not define.partition("=")[0].partition("(")[0].isidentifier():
                raise RequestError(f"-D takes NAME or NAME=VALUE, not `{define}`")
        self.sources = tuple(dict.fromkeys(self._source(path).path for path in named))
        self._units = {path: self._parse(path, self._files) for path in self.sources}

    def __repr__(self) -> str:
        return f"<Project {', '.join(self._files[path].name for path in self.sources)}>"

    @property
    def modules(self) -> list[Node]:
        """A node for each source. Its children include what the user's headers declare."""
        return [unit.module for unit in self._units.values()]

    @property
    def functions(self) -> list[Node]:
        """Every function with a body in every source, with templates as their instances."""
        return [function for unit in self._units.values() for function in unit.functions]

    def function(self, name: str) -> Node:
        """The one function of that name, as it was written."""
        defined = self.query("f:Function", lambda f: f.body is not None).nodes()
        found = [function for function in defined if function.name == name]
        if len(found) != 1:
            hint = "" if found else suggest(name, [function.name for function in defined])
            raise RequestError(f"the program has {len(found) or 'no'} functions called `{name}`.{hint}")
        return found[0]

    def query(self, match: str, where: Callable[..., object] | None = None) -> Table:
        """As for a node, over all files. What is in a header that several sources include matches once."""
        rows: dict[object, object] = {}
        first: dict[object, Unit] = {}
        for row in query(self.modules, match, where):
            place = tuple((node.file, node.start, node.end, node.kind) for node in row)
            if first.setdefault(place, row[0].unit) is row[0].unit:
                rows[tuple(row)] = row
        return Table(rows.values())

    def link_openmp(self) -> None:
        """OpenMP's pragmas are ignored, but its functions, such as `omp_get_wtime`, need their library."""
        calls = (call for function in self.functions for call in function.walk("Call"))
        is_needed = any(call.name.startswith("omp_") and call.definition is None for call in calls)
        if is_needed and not {"gomp", "omp"}.intersection(self.libraries):
            self.libraries += ("gomp",)

    def definition(self, declaration: Node) -> Node | None:
        if declaration.is_library:
            return None
        if declaration.cursor.is_definition() or not declaration.is_a("Function", "Variable"):
            return declaration
        if "definitions" not in self.cache:
            named = [node for module in self.modules for node in module.walk("Function", "Variable")]
            tentative = [n for n in named if n.kind == "Variable" and not n.text.startswith("extern")]
            defined = [node for node in named if node.cursor.is_definition()]
            self.cache["definitions"] = {node.key: node for node in (*tentative, *defined)}
        definitions = self.cache["definitions"]
        assert isinstance(definitions, dict)
        return definitions.get(declaration.key)

    def instances(self, node: Node) -> list[Node]:
        return [
            each
            for function in self.functions
            if function.file is node.file and function.start <= node.end and node.start <= function.end
            for each in function.walk(node.kind)
            # A function's instance starts after `template <...>`.
            if each.end == node.end and (each.start == node.start or each is function)
        ]

    def forward(self, node: Node) -> Node:
        unit = self._units[node.unit.path]
        if unit is node.unit or node.file is None:
            return node
        if node.kind == "Module":
            return unit.module
        file = self._files[node.file.path]
        start, end = file.follow(node.file, node.start, node.end) or (0, -1)
        inside = [n for n in unit.module.walk(node.kind) if n.file is file and start <= n.start < end]
        if not inside:
            raise RefusedError(node.location, f"an edit has removed this {node.kind}")
        return next((each for each in inside if (each.start, each.end) == (start, end)), inside[0])

    def instrument(self, node: Node, position: str, code: str) -> None:
        self._add(node, edits_for(node, position, code))

    def splice(self, node: Node, start: int, end: int, code: str) -> None:
        """Replaces bytes of a current node's file with exactly `code`, for text that is no node."""
        if node.current() is not node:
            raise RequestError("offsets are of the last commit's text; use the node's `current()`")
        self._add(node, [splice_for(node, start, end, code)])

    def enclose(self, statement: Node) -> None:
        """Puts braces around a statement that is another's body."""
        self._add(statement, braces_for(statement.current()))

    def commit(self) -> None:
        """Makes the waiting edits. If the result does not compile, it drops them and raises `SourceError`."""
        pending, self._pending = self._pending, []
        files = dict(self._files)
        for file in {edit.file for edit in pending}:
            own = sorted((e for e in pending if e.file is file), key=lambda e: (e.splice.start, e.rank))
            files[file.path] = file.spliced([edit.splice for edit in own])
        changed = {edit.file.path for edit in pending}
        units = {p: self._parse(p, files) for p, unit in self._units.items() if changed & unit.files.keys()}
        if units:
            self._files, self._units, self.cache = self._files | files, self._units | units, {}

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits before and after the block. If it raises, the project is as it was before."""
        self.commit()
        before = self._files, self._units, self.cache
        try:
            yield
            self.commit()
        except BaseException:
            (self._files, self._units, self.cache), self._pending = before, []
            raise

    def copy(self) -> Project:
        """An independent project with the same text. Use its `forward` to find a node of this one in it."""
        self.commit()
        other = copy(self)
        other._files, other._pending, other.cache = dict(self._files), [], {}
        other._units = {path: other._parse(path, other._files) for path in self.sources}
        return other

    def text(self, name: PathLike | None = None) -> str:
        """A file with all edits so far. The default is the first source."""
        self.commit()
        path = self.sources[0] if name is None else (self._folder / name).resolve()
        if path not in self._files:
            raise RequestError(f"{name} is not one of the program's files")
        return self._files[path].data.decode(errors="surrogateescape")

    @property
    def root(self) -> Path:
        """The nearest folder that holds all the program's files."""
        return Path(os.path.commonpath([path.parent for path in self._files]))

    def files(self) -> dict[str, bytes]:
        """Every source and header with all edits so far, by its path from `root`."""
        self.commit()
        root = self.root
        return {str(path.relative_to(root)): text.data for path, text in self._files.items()}

    def relative(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The sources, and the `include` folders that a copy of `files` needs, from `root`."""
        root = self.root
        folders = [folder.resolve() for folder in self.include]
        include = [str(f.relative_to(root)) if f.is_relative_to(root) else None for f in folders]
        return tuple(str(p.relative_to(root)) for p in self.sources), tuple(filter(None, include))

    def write(self, folder: PathLike) -> list[Path]:
        """Writes `files` under a folder, and gives the sources' paths. It never overwrites the user's."""
        paths = {Path(folder) / name: data for name, data in self.files().items()}
        if clash := next((path for path in paths if path.resolve() in self._files and path.exists()), None):
            raise RequestError(f"{clash} is one of the program's own files; write to another folder")
        for path, data in paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        return [Path(folder) / name for name in self.relative()[0]]

    @staticmethod
    def is_cpp(path: Path) -> bool:
        return path.suffix in languages.CPP

    def read(self, path: Path, name: str = "") -> Text:
        real = path.resolve()
        if real not in self._files:
            near = real.relative_to(self._folder) if real.is_relative_to(self._folder) else real
            try:
                self._files[real] = Text(real, name or str(near), real.read_bytes())
            except OSError as error:
                raise RequestError(f"cannot read {path}: {error.strerror}") from None
        return self._files[real]

    def _source(self, path: Path) -> Text:
        suffixes = (".c", *languages.CPP)
        if path.resolve() not in self._files:
            if path.is_dir():
                raise RequestError(f"{path} is a folder; name the sources in it")
            if not path.is_file():
                nearby = [other.name for other in path.parent.glob("*") if other.suffix in suffixes]
                raise RequestError(f"{path} does not exist.{suggest(path.name, nearby)}")
            if path.stat().st_size > MAX_SOURCE_BYTES:
                raise LimitError(
                    f"{path} is larger than the limit of {size_text(MAX_SOURCE_BYTES)} for a source"
                )
        if path.suffix not in suffixes:
            raise RequestError(f"{path}: the mapper takes C (.c) and C++ (.cpp, .cc, .cxx)")
        text = self.read(path, str(path))
        if b"\0" in text.data:
            is_wide = text.data.startswith((b"\xff\xfe", b"\xfe\xff"))
            what = "UTF-16; save it as UTF-8" if is_wide else "not a text file"
            raise SourceError(f"{Location(str(path), 1)}: this is {what}")
        return text

    def _parse(self, path: Path, files: dict[Path, Text]) -> Unit:
        flags = languages.flags(self.is_cpp(path))
        flags += [f"-I{folder}" for folder in self.include] + [f"-D{define}" for define in self.defines]
        try:
            # libclang's callbacks would swallow Ctrl-C, and go on with part of the syntax tree.
            with interrupts.deferred(within=libclang.CALLERS):
                return Unit(self, path, flags, files)
        except RecursionError:
            raise LimitError(f"{files[path].name} nests expressions or statements too deeply") from None

    def _add(self, node: Node, edits: list[Edit]) -> None:
        added = []
        for edit in edits:
            new = edit.splice
            same = [old for old in self._pending if old.file is edit.file]
            # A macro may use its argument twice, and a body needs its braces once.
            is_once = edit.owner is not None or new.start != new.end
            if is_once and any(old.splice == new and old.owner is edit.owner for old in same):
                continue
            if any(old.splice.start < new.end and new.start < old.splice.end for old in same):
                raise RefusedError(node.location, "this edit overlaps another; `commit` between them")
            added.append(edit)
        self._pending += added
