"""The front for frames in memory."""

from slowsight.estimator.kernel import SlowKernel

__all__ = ["SlowKernel"]
