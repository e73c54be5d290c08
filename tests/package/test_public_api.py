"""The public functions return named types that are exported and documented."""

import inspect
import typing

import pytest

import thermosat

PUBLIC = {name: getattr(thermosat, name) for name in thermosat.__all__}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]


def our_types_in(annotation):
    if getattr(annotation, "__module__", "").startswith("thermosat"):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from our_types_in(argument)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_type_that_a_function_returns_is_exported(name):
    returned = inspect.signature(PUBLIC[name]).return_annotation
    assert returned is not inspect.Signature.empty
    assert set(our_types_in(returned)) <= set(PUBLIC.values())


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_a_docstring_and_is_in_the_manual(name, request):
    assert not PUBLIC[name].__doc__.startswith(f"{name}(")  # That would be a generated one.
    assert f"`{name}" in (request.config.rootpath / "docs/api.md").read_text()
