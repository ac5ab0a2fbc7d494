#!/usr/bin/env python3
"""Rewrites services/prices/data from the genai-prices package on PyPI.

Usage: scripts/refresh-prices.py [VERSION]    (default: the latest)
"""

import argparse
import dataclasses
import datetime
import importlib
import importlib.metadata
import json
import subprocess
import sys
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any

PACKAGE = "genai-prices"
DATA = Path(__file__).resolve().parent.parent / "services/prices/data"

# The providers that have a profile, and the makers of closed models.
PROVIDERS = {
    "anthropic",
    "aws",
    "azure",
    "cursor",
    "deepseek",
    "google",
    "meta",
    "mistral",
    "moonshotai",
    "openai",
    "openrouter",
    "x-ai",
}
PROVIDER_FIELDS = ["id", "name", "model_match", "fallback_model_providers"]
# The rates that services/prices/src/catalogue.rs reads.
RATES = {
    "input_mtok",
    "cache_read_mtok",
    "cache_write_mtok",
    "cache_write_1h_mtok",
    "output_mtok",
    "output_reasoning_mtok",
    "requests_kcount",
    "web_searches_kcount",
    "storage_searches_kcount",
}


def plain(value: Any) -> Any:
    """One of the package's values, as the JSON that the Rust crate loads."""
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, list):
        return [plain(item) for item in value]
    if type(value).__name__ == "ModelPrice":
        return members(value, [name for name in vars(value) if name in RATES])
    if dataclasses.is_dataclass(value):
        return members(value, [field.name for field in dataclasses.fields(value)])
    return value


def members(value: Any, names: list[str]) -> dict[str, Any]:
    """The named attributes that are set. The package spells `or` and `and` with an underscore."""
    found = {name.rstrip("_"): getattr(value, name) for name in names}
    return {name: plain(member) for name, member in found.items() if member is not None}


def model_entry(model: Any) -> dict[str, Any]:
    """A model's names, its rates, and its other rates by service tier."""
    entry = members(model, ["id", "match", "prices"])
    variants = plain(model.price_variants or [])
    by_tier = [v for v in variants if set(v["when"]) == {"service_tier"} and v["prices"]]
    if by_tier:
        entry["price_variants"] = by_tier
    return entry


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def provider_text(provider: Any) -> str:
    """A provider's JSON with one model to a line, so that a diff shows which prices changed."""
    # The Rust crate requires an address pattern, but Proxium never looks a provider up by address.
    fields = members(provider, PROVIDER_FIELDS) | {"api_pattern": "unused"}
    start = compact(fields).removesuffix("}")
    models = ",\n".join(compact(model_entry(model)) for model in provider.models)
    return f'{start},"models":[\n{models}\n]}}'


def refresh(folder: str) -> None:
    """Writes the data of the package that is installed in `folder`."""
    sys.path.insert(0, folder)
    every_provider = importlib.import_module("genai_prices.data").providers
    providers = [provider for provider in every_provider if provider.id in PROVIDERS]
    if missing := PROVIDERS - {provider.id for provider in providers}:
        sys.exit(f"{PACKAGE} no longer has: {', '.join(sorted(missing))}")

    package = importlib.metadata.distribution(PACKAGE)
    licence = package.read_text("licenses/LICENSE")
    if licence is None or package.metadata["License-Expression"] != "MIT":
        sys.exit(f"{PACKAGE} {package.version} does not carry the MIT licence; read its terms")
    source = {
        "package": f"https://pypi.org/project/{PACKAGE}/",
        "version": package.version,
        "retrieved": datetime.datetime.now(datetime.UTC).date().isoformat(),
        "licence": "MIT",
    }
    catalogue = ",\n".join(provider_text(provider) for provider in providers)

    DATA.mkdir(exist_ok=True)
    (DATA / "catalogue.json").write_text(f"[\n{catalogue}\n]\n", encoding="utf-8")
    (DATA / "source.json").write_text(json.dumps(source, indent=2) + "\n", encoding="utf-8")
    (DATA / f"{PACKAGE}.LICENSE").write_text(licence, encoding="utf-8")
    count = sum(len(provider.models) for provider in providers)
    print(f"Wrote {count} models from {PACKAGE} {package.version} to {DATA}")


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Refreshes the list prices from {PACKAGE}.")
    parser.add_argument("version", nargs="?", help="default: the latest")
    version = parser.parse_args().version
    requirement = f"{PACKAGE}=={version}" if version else PACKAGE
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-warn-conflicts", "--only-binary=:all:"]
        if subprocess.run([*pip, "--target", folder, requirement], check=False).returncode != 0:
            sys.exit(f"pip could not install {requirement}")
        refresh(folder)


if __name__ == "__main__":
    main()
