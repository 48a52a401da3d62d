"""Looks at and meddles with Cloud Control's objects, through boto3."""

import json
from dataclasses import dataclass
from typing import Any

from .aws import Calls

Model = dict[str, Any]


@dataclass(frozen=True)
class Objects:
    """The objects of one type that a `cloudcontrol` client reaches."""

    client: Any
    type_name: str

    def get(self, id: str) -> Model | None:
        try:
            reply = self.client.get_resource(TypeName=self.type_name, Identifier=id)
        except self.client.exceptions.ResourceNotFoundException:
            return None
        model: Model = json.loads(reply["ResourceDescription"]["Properties"])
        return model

    def ids(self) -> list[str]:
        pages = self.client.get_paginator("list_resources").paginate(TypeName=self.type_name)
        return [found["Identifier"] for page in pages for found in page["ResourceDescriptions"]]

    def create(self, **model: Any) -> str:
        return self._write("create_resource", DesiredState=json.dumps(model))

    def set(self, id: str, **properties: Any) -> None:
        patch = [{"op": "add", "path": f"/{k}", "value": v} for k, v in properties.items()]
        self._write("update_resource", Identifier=id, PatchDocument=json.dumps(patch))

    def delete(self, id: str) -> None:
        self._write("delete_resource", Identifier=id)

    def _write(self, action: str, **params: str) -> str:
        event = getattr(self.client, action)(TypeName=self.type_name, **params)["ProgressEvent"]
        assert event["OperationStatus"] == "SUCCESS", event
        return str(event["Identifier"])


def patches(calls: Calls) -> list[list[Model]]:
    """The patch of each update that was sent."""
    return [json.loads(c.params["PatchDocument"]) for c in calls.where(action="UpdateResource")]


def desired_states(calls: Calls) -> list[Model]:
    """The model of each create that was sent."""
    return [json.loads(c.params["DesiredState"]) for c in calls.where(action="CreateResource")]
