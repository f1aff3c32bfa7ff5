"""timm's networks, with one line for each thing that can go wrong in getting one."""

import logging
from typing import Any

import timm
from torch import nn

from woodlens.core.errors import UsageError

# It warns of the ImageNet classifier's weights, which a detector leaves out on purpose.
logging.getLogger("timm").setLevel(logging.ERROR)


def timm_network(name: str, *, pretrained: bool, **options: Any) -> nn.Module:
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except Exception as error:  # timm, torch and the download's HTTP client share no error class.
        cause = f"{type(error).__name__}: {(str(error).splitlines() or [''])[0]}"
        way_out = "check the name, and the connection to Hugging Face" if pretrained else "choose another backbone"
        raise UsageError(f"the network {name} could not be had from timm ({cause}): {way_out}") from error
