"""What a file still has of CUDA and PyTorch/XLA, whether or not it runs."""

import ast
import collections
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from torchtpu._cli.explain.finding import Finding, Kind

FIXES: dict[Kind, str] = {
    "cuda": 'Write "tpu" for "cuda", .to("tpu") for .cuda() and torch.tpu for torch.cuda; or use torch.accelerator.',
    "torch_xla": 'Write the program as for CUDA, with the device "tpu": steps need no marks. See docs/migrating.md.',
}


def leftovers(file: str) -> Iterator[Finding]:
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        # It is no Python source, or running it has said what is wrong.
        return
    first: dict[tuple[int, Kind], str] = {}
    for line, kind, what in [*cuda(tree), *uses(tree, "torch.cuda", "cuda"), *uses(tree, "torch_xla", "torch_xla")]:
        first.setdefault((line, kind), what)
    for (line, kind), what in sorted(first.items()):
        yield Finding(
            kind, file, line, f"{what} is left over from {'CUDA' if kind == 'cuda' else 'PyTorch/XLA'}.", FIXES[kind]
        )


def cuda(tree: ast.AST) -> Iterator[tuple[int, Kind, str]]:
    mentions = {part for node in ast.walk(tree) for part in only_mentioned(node)}
    # `device, dtype = "cuda", torch.half` lists no choices, and a loop takes each of its own.
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[ast.Tuple()], value=ast.Tuple() as row) | ast.Return(value=ast.Tuple() as row):
                mentions -= set(row.elts)
            case ast.For(iter=ast.Tuple() | ast.List() as row):
                mentions -= set(row.elts)
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Attribute(attr="cuda") as method):
                yield method.end_lineno or node.lineno, "cuda", ".cuda()"
            case ast.Attribute(value=ast.Attribute(value=ast.Name(id="torch"), attr="cuda"), attr=name):
                yield node.lineno, "cuda", f"torch.cuda.{name}"
            case ast.Constant(value=str(name)) | ast.JoinedStr(values=[ast.Constant(value=str(name)), *_]):
                if node not in mentions and re.fullmatch(r"cuda(:(\d*|%[ds]|\{\w*\}))?", name):
                    yield node.lineno, "cuda", f"The device {ast.unparse(node)}"


def only_mentioned(node: ast.AST) -> Iterable[ast.AST | None]:
    """A name that is only compared with, looked up, or listed among choices, puts nothing on that device."""
    match node:
        case ast.Compare() | ast.MatchValue() | ast.Subscript() | ast.JoinedStr() | ast.Expr():
            return ast.iter_child_nodes(node)
        case ast.List() | ast.Tuple() | ast.Set():
            return node.elts
        case ast.Dict():
            return node.keys
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith") | ast.Name(id="hasattr" | "print")):
            return node.args
        case ast.Call(func=ast.Attribute(attr="get")):
            return node.args[:1]
    return []


def uses(tree: ast.AST, package: str, kind: Kind) -> Iterator[tuple[int, Kind, str]]:
    """The imports of a package, and the calls into it under whatever names imports have given."""

    def is_inside(path: str) -> bool:
        return f"{path}.".startswith(f"{package}.")

    # Imports in two functions, or in `try` and `except`, can give one name to several things.
    paths = collections.defaultdict(set)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                if isinstance(node, ast.Import):
                    path, top = alias.name, alias.name.partition(".")[0]
                    paths[alias.asname or top].add(path if alias.asname else top)
                else:
                    path = f"{'.' * node.level}{node.module or ''}.{alias.name}"
                    paths[alias.asname or alias.name].add(path)
                if is_inside(path):
                    yield node.lineno, kind, f"The import of {path}"
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            name, dot, rest = (called := ast.unparse(node.func)).partition(".")
            if any(is_inside(path + dot + rest) for path in paths[name]):
                yield node.lineno, kind, f"{called}()"
