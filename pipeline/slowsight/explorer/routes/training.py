"""The routes that train and audit a classifier."""

from starlette.routing import Route

from slowsight.explorer.backend.audits import Audits
from slowsight.explorer.backend.training import Training
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    training = Training(services.store, services.answers, services.labels)
    audits = Audits(services.store, services.answers, services.labels)
    return [
        services.job("train", "Training", training.train),
        services.job("apply-kept", "Applying the classifier", training.apply_kept),
        services.post("training-report", training.report),
        services.post("audit-scope", audits.scope),
        services.job("draw-audit", "Drawing frames", audits.draw),
        services.get("audits", audits.listing),
        services.get("audit", audits.describe),
        services.post("answer-audit", audits.answer),
        services.post("close-audit", audits.close),
        services.post("delete-audit", audits.delete),
        services.get("audit-estimate", audits.estimate),
        services.download("export-audit", "Exporting", audits.export),
    ]
