"""Makes one call with a vendor's own SDK, or signs a request with botocore. Its task comes as one JSON argument."""

import json
import sys
from typing import Any

import anthropic
import openai
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from google.oauth2 import service_account

GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


def client(kind: str, settings: dict[str, Any]) -> Any:
    """`settings` are the arguments of `set_provider`."""
    url = settings["base_url"]
    root = url.removesuffix("/v1")
    if kind == "anthropic":
        return anthropic.Anthropic(base_url=root, api_key=settings["api_key"])
    if kind == "openai":
        return openai.OpenAI(base_url=url, api_key=settings["api_key"])
    if kind == "bedrock":
        return anthropic.AnthropicBedrockMantle(
            base_url=root,
            aws_region=settings["region"],
            aws_access_key=settings["aws_access_key_id"],
            aws_secret_key=settings["aws_secret_access_key"],
            aws_session_token=settings["aws_session_token"],
        )
    if kind == "bedrock-key":
        return anthropic.AnthropicBedrockMantle(base_url=root, api_key=settings["api_key"])
    if kind == "vertex":
        account = settings["service_account"]
        credentials = service_account.Credentials.from_service_account_info(account, scopes=[GOOGLE_SCOPE])
        return anthropic.AnthropicVertex(
            base_url=url, region=settings["region"], project_id=account["project_id"], credentials=credentials
        )
    if kind == "foundry":
        return anthropic.AnthropicFoundry(base_url=root, api_key=settings["api_key"])
    return openai.AzureOpenAI(base_url=url, api_key=settings["api_key"], api_version="v1")


def call(kind: str, settings: dict[str, Any], model: str) -> None:
    """Whole, streamed and, where there is such a call, counted."""
    sdk = client(kind, settings)
    if isinstance(sdk, openai.OpenAI):
        sdk.responses.create(model=model, input="Hi")
        list(sdk.responses.create(model=model, input="Hi", stream=True))
        return
    request = {"model": model, "messages": [{"role": "user", "content": "Hi"}]}
    sdk.messages.create(**request, max_tokens=9)
    list(sdk.messages.create(**request, max_tokens=9, stream=True))
    sdk.messages.count_tokens(**request)


def sign(settings: dict[str, Any], url: str, headers: dict[str, str], body: str) -> None:
    """Prints the signature over exactly these headers."""
    request = AWSRequest("POST", url, headers, body.encode())
    request.context["timestamp"] = headers["x-amz-date"]
    keys = Credentials(settings["aws_access_key_id"], settings["aws_secret_access_key"])
    signer = SigV4Auth(keys, settings["aws_service"], settings["region"])
    print(signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request))


if __name__ == "__main__":
    task = json.loads(sys.argv[1])
    if "kind" in task:
        call(**task)
    else:
        sign(**task)
