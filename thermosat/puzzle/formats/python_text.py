"""Puzzles written as Python for thermometers-mip-solver. The text is parsed and never run."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from typing import Any

from thermosat.puzzle import KEYS, Puzzle
from thermosat.puzzle.formats.records import from_record, puzzles_in, refuse_oversized, unique_keys
from thermosat.support.errors import InputError, located

MAX_CHARACTERS = 8 * 2**20  # A syntax tree takes over a hundred times the memory of its text.

_CONSTRUCTORS = ("ThermometerPuzzle", "Puzzle")
_LIST_CHANGERS = ("append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort")
_JSON_WORDS = {"null": None, "true": True, "false": False}
_TYPOGRAPHY = str.maketrans({"\xa0": " ", "\u200b": "", "“": '"', "”": '"', "‘": "'", "’": "'"})
# A line that starts like code. Any text above the first may be a title.
_FIRST_CODE = re.compile(
    r"^[^\S\n]*(?:(?:def|from|import|return) |[\w.]+(?:\s*=|\()|\{|\[\s*\{)", re.MULTILINE
)

# The expression that each variable holds, or None if that cannot be known without running the code.
_Names = dict[str, ast.expr | None]


def resembles(text: str) -> bool:
    """Return whether the text names a puzzle's arguments or calls its constructor."""
    return bool(
        re.search(r"row_sums|col_sums|thermometer_waypoints|\b(Thermometer)?Puzzle\(\s*\[", text)
    )


def read(text: str) -> Iterator[Puzzle]:
    """Yield every puzzle that the code constructs from literal values."""
    refuse_oversized(text)
    try:
        tree = _parse(text)
    except SyntaxError as error:
        raise InputError(f"line {error.lineno or 1}: not valid Python ({error.msg})") from None
    names: _Names = {}
    puzzles = list(_search(tree, names, function=""))
    if not puzzles and any(key in names for key in KEYS):  # Three plain assignments.
        given = {key: _value(ast.Name(key, lineno=1), names) for key in KEYS if key in names}
        puzzles = [from_record(given)]
    yield from puzzles


def read_literals(text: str) -> Iterator[Puzzle]:
    """Yield the puzzles in dictionaries or lists of them. Other code raises `SyntaxError`."""
    for statement in _parse(text).body:
        if not isinstance(statement, ast.Expr):
            raise SyntaxError
        value = statement.value
        for item in value.elts if isinstance(value, ast.List | ast.Tuple) else [value]:
            if not isinstance(item, ast.Dict):
                raise SyntaxError
            with located(f"line {item.lineno}"):
                yield from puzzles_in(_value(item, {}))


def _parse(text: str) -> ast.Module:
    if len(text) > MAX_CHARACTERS:
        raise SyntaxError(f"the limit for Python text is {MAX_CHARACTERS // 2**20} MB; use JSON")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Such as that of an invalid escape in the text's strings.
        try:
            try:
                return ast.parse(text)
            except SyntaxError:
                return ast.parse(_bare_code(text))
        except (RecursionError, MemoryError, ValueError):
            raise SyntaxError("it is nested far too deeply") from None


def _bare_code(text: str) -> str:
    """Return the code without prompts, fences, titles or curly quotes, keeping its line numbers."""
    text = re.sub(r"(?m)^[^\S\n]*(?:(?:```|%|//).*|>>> |\.\.\. )", "", text.translate(_TYPOGRAPHY))
    code = _FIRST_CODE.search(text)
    # The text above the first code is dropped as a title, unless it holds a part of a puzzle.
    if code and not any(key in re.sub("#.*", "", text[: code.start()]) for key in KEYS):
        text = "\n" * text.count("\n", 0, code.start()) + text[code.start() :]
    return textwrap.dedent(text)


def _search(tree: ast.AST, names: _Names, function: str) -> Iterator[Puzzle]:
    """Yield the puzzles in source order, and track plain assignments in `names` on the way.

    A puzzle without a name is named after the `function` that it is in. The walk keeps a stack of
    its own, as a tree can be too deep for recursion. A node is popped twice: first to search its
    parts, and then, as `visited`, to note what it assigns.
    """
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]  # Each node, and whether it is visited.
    unconditional = {id(statement) for statement in _unconditional_statements(tree)}
    while pending:
        node, visited = pending.pop()
        if visited:
            _note_binding(node, names, top_level=id(node) in unconditional)
        elif isinstance(node, ast.FunctionDef) and node is not tree:
            # A function's parameters hide the outer variables of the same names.
            parameters = {a.arg: None for a in ast.walk(node.args) if isinstance(a, ast.arg)}
            yield from _search(node, names | parameters, node.name)
        elif (arguments := _puzzle_arguments(node)) is not None:
            with located(f"line {getattr(node, 'lineno', 1)}"):
                record = unique_keys((key, _value(value, names)) for key, value in arguments)
                yield from_record({"name": function, **record})
        else:
            for name in _changed_in_place(node):
                _forget(names, name)
            pending.append((node, True))
            pending += [(child, False) for child in reversed(list(ast.iter_child_nodes(node)))]


def _unconditional_statements(tree: ast.AST) -> Iterator[ast.stmt]:
    """Yield the statements that always run, including those under `if __name__ == ...`."""
    for statement in getattr(tree, "body", ()):
        match statement:
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()])):
                yield from statement.body
            case _:
                yield statement


def _note_binding(node: ast.AST, names: _Names, top_level: bool) -> None:
    """Update `names`: an unconditional assignment gives a value, and other bindings remove it."""
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
            known = names.get(value.id) if isinstance(value, ast.Name) else value
            names[name] = known if top_level else None
        case ast.Name(name, ast.Store() | ast.Del()):
            names[name] = None


def _changed_in_place(node: ast.AST) -> set[str]:
    """Return the variables whose value a node may change, as `rows[0] = 1` or `rows.pop()` do."""
    match node:
        case ast.Subscript(value, _, ast.Store() | ast.Del()) | ast.AugAssign(value):
            return _variables(value)
        case ast.Call(ast.Attribute(value, method)) if method in _LIST_CHANGERS:
            return _variables(value)
        case ast.Expr(ast.Call(ast.Attribute(), arguments) as call) if not _puzzle_arguments(call):
            # Such as `random.shuffle(rows)`.
            return {argument.id for argument in arguments if isinstance(argument, ast.Name)}
        case ast.For(item, items, body):  # Changing an item changes the list that holds it.
            inside = (inner for statement in body for inner in ast.walk(statement))
            steps = (inner for inner in inside if not isinstance(inner, ast.For))
            if any(_changed_in_place(step) & _variables(item) for step in steps):
                return _variables(items)
    return set()


def _forget(names: _Names, name: str) -> None:
    """Make a variable's value unknown, and that of every other which holds the same list."""
    changed = names.get(name)
    names.update({alias: None for alias, held in names.items() if held is changed})


def _variables(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def _puzzle_arguments(node: ast.AST) -> list[tuple[object, ast.expr]] | None:
    """Return the named arguments of a node that constructs a puzzle, or None for other nodes."""
    if isinstance(node, ast.Call):
        # The last name in `Puzzle(...)` or in `module.Puzzle(...)`.
        called = getattr(node.func, "id", getattr(node.func, "attr", ""))
        if called in _CONSTRUCTORS or any(keyword.arg in KEYS for keyword in node.keywords):
            return [*zip(KEYS, node.args), *[(k.arg, k.value) for k in node.keywords]]
    if isinstance(node, ast.Dict):
        keys = [getattr(key, "value", None) for key in node.keys]
        if any(key in KEYS for key in keys):
            return list(zip(keys, node.values))
    return None


def _value(node: ast.expr, names: _Names) -> Any:
    """Return the value of a literal, or of a name that is known to hold one."""
    match node:
        case ast.Constant(value) if value is None or isinstance(value, int | float | str):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value))):
            return -value
        case ast.List(items) | ast.Tuple(items):
            # Names are not resolved inside lists, where they could make a value exponentially big.
            return [_value(item, {}) for item in items]
        case ast.Dict(keys, values) if None not in keys:  # A key of None stands for `**other`.
            return unique_keys((_value(k, {}), _value(v, {})) for k, v in zip(keys, values) if k)
        case ast.Name(name) if known := names.get(name):
            return _value(known, {})
        case ast.Name(name) if name in _JSON_WORDS:
            return _JSON_WORDS[name]
    raise InputError(
        f"the value on line {node.lineno} is computed; write it out, as the text is never run"
    )
