"""The constants that a Python config assigns, read from its syntax. Anything that would need running is UNKNOWN."""

import ast
import warnings

from aitkenwatch.logs.model.config import UNKNOWN

Tree = dict[str, object]


def _path_of(target: ast.expr) -> list[str] | None:
    """The names in `cfg.train["epochs"]`."""
    match target:
        case ast.Name(id=name):
            return [name]
        case ast.Attribute(value=owner, attr=name) | ast.Subscript(value=owner, slice=ast.Constant(value=str(name))):
            above = _path_of(owner)
            return [*above, name] if above else None
    return None


def _keywords_of(call: ast.Call, names: Tree) -> Tree:
    return {keyword.arg: _value_of(keyword.value, names) for keyword in call.keywords if keyword.arg}


def _value_of(node: ast.expr, names: Tree) -> object:
    match node:
        case ast.Constant(value=value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number) | float(number))):
            return -number
        case ast.Name(id=name):
            return names.get(name, UNKNOWN)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value_of(item, names) for item in items]
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return {str(key.value): _value_of(value, names) for key, value in pairs if isinstance(key, ast.Constant)}
        case ast.Call(func=ast.Name(id="dict")):
            return _keywords_of(node, names)
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if node.keywords and name[0].isupper():
            # A class's name says what its arguments are for, as a `_target_` does in YAML.
            return {"_target_": name, **_keywords_of(node, names)}
    return UNKNOWN


def _assign(tree: Tree, target: ast.expr, value: object) -> None:
    path = _path_of(target)
    if path is None:
        return
    for name in path[:-1]:
        inner = tree.get(name)
        if not isinstance(inner, dict):
            inner = tree[name] = {}
        tree = inner
    tree[path[-1]] = value


def _tree_of(body: list[ast.stmt]) -> Tree:
    tree: Tree = {}
    for statement in body:
        match statement:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    _assign(tree, target, _value_of(value, tree))
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                _assign(tree, target, _value_of(value, tree))
            case ast.ClassDef(name=name, body=inner):
                tree[name] = _tree_of(inner)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr="update")) as call):
                for key, changed in _keywords_of(call, tree).items():
                    _assign(tree, ast.Attribute(value=owner, attr=key), changed)
            case ast.FunctionDef():
                pass
            case _:
                # Whatever a branch, a loop or a `*=` assigns may or may not hold.
                for node in ast.walk(statement):
                    if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
                        _assign(tree, node, UNKNOWN)
    return tree


def python_tree(text: str) -> Tree:
    # The parser warns of such things as a bad escape, which are no concern of ours.
    with warnings.catch_warnings(action="ignore"):
        return _tree_of(ast.parse(text).body)
