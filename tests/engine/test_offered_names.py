import ast
from importlib import import_module
from pathlib import Path

from cockpit import engine


def test_the_engine_offers_at_run_time_just_what_it_shows_to_type_checkers():
    statements = ast.walk(ast.parse(Path(engine.__file__).read_text()))
    imports = [s for s in statements if isinstance(s, ast.ImportFrom) and s.module.startswith("cockpit.")]
    shown = {(statement.module, alias.name) for statement in imports for alias in statement.names}
    assert shown == {(module, name) for module, names in engine._NAMES_BY_MODULE.items() for name in names}
    for module, name in shown:
        assert getattr(engine, name) is getattr(import_module(module), name)
