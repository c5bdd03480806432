"""How a real API server defaults and validates an HPA."""

from http import HTTPStatus

from api_client import ApiClient
from release import RecorderError
from vocabulary import Json

HPAS = "/apis/{}/namespaces/default/horizontalpodautoscalers"


def submit(api: ApiClient, manifest: Json) -> Json:
    """The manifest with its `stored` autoscaling/v2 spec, or with why it was `refused`."""
    status, answer = api.call("POST", HPAS.format(manifest["apiVersion"]) + "?fieldValidation=Strict", manifest)
    if status != HTTPStatus.CREATED:
        return {"manifest": manifest, "refused": answer["message"]}
    path = f"{HPAS.format('autoscaling/v2')}/{manifest['metadata']['name']}"
    stored = api.must("GET", path)
    api.must("DELETE", path)
    return {"manifest": manifest, "stored": stored["spec"]}


def stored_spec(api: ApiClient, manifest: Json) -> Json:
    answer = submit(api, manifest)
    if "refused" in answer:
        raise RecorderError(f"the API server refuses {manifest['metadata']['name']}: {answer['refused']}")
    spec: Json = answer["stored"]
    return spec
