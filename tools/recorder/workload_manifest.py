"""The Deployment or StatefulSet that real controllers scale."""

from vocabulary import Json


def workload(kind: str, replicas: int, spec: Json | None = None) -> Json:
    container = {"name": "app", "image": "app", "resources": {"requests": {"cpu": "100m"}}}
    template = {"metadata": {"labels": {"app": "app"}}, "spec": {"containers": [container]}}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": "app"},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": "app"}},
            **(spec or {}),
            "template": template,
        },
    }
