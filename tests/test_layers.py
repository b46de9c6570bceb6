"""Imports follow the layer order of docs/architecture.md, and form no cycle between files."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import cw2vec_fast

PACKAGE_DIRECTORY = Path(cw2vec_fast.__file__).parent
LAYERS = (
    "errors _core runtime io subwords config corpus embeddings text training compat preparation "
    "evaluation plot sklearn cli __main__"
).split()


def iter_imported_names(path, package):
    """Yield the absolute name of every import, also in functions and `TYPE_CHECKING` blocks."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def build_import_graph(directory):
    """Map each module of the package in `directory` to the modules of it that it imports."""
    imported_names = {}
    for path in [*directory.rglob("*.pyi"), *directory.rglob("*.py")]:
        package = ".".join(path.parent.relative_to(directory.parent).parts)
        module = package if path.stem == "__init__" else f"{package}.{path.stem}"
        # A stub represents a compiled module, which does not have the stub's imports.
        is_stub = path.suffix == ".pyi"
        imported_names[module] = [] if is_stub else list(iter_imported_names(path, package))

    def find_module(name):
        while name and name not in imported_names:
            name = name.rpartition(".")[0]
        return name

    return {
        module: set(map(find_module, names)) - {"", module}
        for module, names in imported_names.items()
    }


def get_layer_index(module):
    return LAYERS.index(module.split(".")[1])


@pytest.fixture(scope="module")
def import_graph():
    return build_import_graph(PACKAGE_DIRECTORY)


def test_no_layer_imports_a_higher_layer(import_graph):
    violations = [
        (module, dependency)
        for module, dependencies in import_graph.items()
        for dependency in dependencies
        if "." in module and "." in dependency
        if get_layer_index(dependency) > get_layer_index(module)
    ]
    assert violations == []


def test_files_have_no_import_cycle(import_graph):
    # A cycle raises CycleError, which lists its modules.
    assert set(TopologicalSorter(import_graph).static_order()) == import_graph.keys()


@pytest.mark.parametrize(
    "source",
    [
        "import package.first",
        "from . import first",
        "def load():\n    from package.first import value",
        "if TYPE_CHECKING:\n    from .first import value",
    ],
)
def test_every_form_of_import_can_complete_a_cycle(tmp_path, source):
    (directory := tmp_path / "package").mkdir()
    (directory / "first.py").write_text("from package import second")
    (directory / "second.py").write_text(source)
    with pytest.raises(CycleError):
        TopologicalSorter(build_import_graph(directory)).prepare()
