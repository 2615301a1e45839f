"""Follow points through a clip."""

from seamflow.following.clip import follow

__all__ = ["follow"]
