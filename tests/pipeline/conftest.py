from tests.support.disk import disk

__all__ = ["disk"]
