from tests.actions.conftest import space

__all__ = ["space"]
