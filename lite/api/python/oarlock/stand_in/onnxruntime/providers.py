"""Execution providers. There is one, the CPU."""

import warnings
from collections.abc import Sequence
from typing import Any

CPU = "CPUExecutionProvider"


def get_available_providers() -> list[str]:
    return [CPU]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def check_providers(providers: Sequence[Any] | None, options: Sequence[Any] | None) -> None:
    """Does as ONNX Runtime's build for the CPU: warns of any other provider, and goes on."""
    if providers is None:
        return
    if not isinstance(providers, Sequence):
        raise ValueError("'providers' must be a sequence")
    if options is not None:
        if not isinstance(options, Sequence) or len(options) != len(providers):
            raise ValueError("'provider_options' must be a sequence as long as 'providers'")
        if not all(isinstance(name, str) for name in providers):
            raise ValueError("with 'provider_options', 'providers' must hold only names")
        providers = list(zip(providers, options, strict=True))
    for provider in [providers] if isinstance(providers, str) else providers:
        match provider:
            case str(name) | (str(name), dict()):
                if name != CPU:
                    warnings.warn(
                        f"Specified provider '{name}' is not in available provider names. "
                        f"Oarlock runs the model on '{CPU}'",
                        stacklevel=3,
                    )
            case _:
                raise ValueError(f"a provider is a name, or a name and a dict, not {provider!r}")
