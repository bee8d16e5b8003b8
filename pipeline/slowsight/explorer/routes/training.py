"""The routes that train and audit a classifier."""

from starlette.routing import Route

from slowsight.explorer.backend.training import Training
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    return [services.job("train", "Training", Training(services.store, services.answers).train)]
