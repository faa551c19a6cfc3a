"""The shape of the package."""

import graphlib
import importlib

import grimp
import pytest


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("nesydrop", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_modules_import_each_other_in_a_circle(imports):
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_a_package_is_entered_only_by_the_names_that_it_lists(imports):
    unlisted = set()
    for importer, modules in imports.items():
        for module in modules:
            parts = module.split(".")
            for depth in range(2, len(parts)):
                package = ".".join(parts[:depth])
                is_outside = not f"{importer}.".startswith(f"{package}.")
                if is_outside and parts[depth] not in importlib.import_module(package).__all__:
                    unlisted.add((importer, module))
    assert not unlisted
