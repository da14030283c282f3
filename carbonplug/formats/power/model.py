"""The file of a fitted power model: versioned JSON."""

import msgspec

from carbonplug.formats.files import File
from carbonplug.formats.json_values import decode
from carbonplug.model.fitted import FORMAT, FORMAT_VERSION, FittedModel

MAX_MODEL_BYTES = 64 << 20
_MEND = "Write one with `carbonplug fit-power`."


def read_power_model(file: File) -> FittedModel:
    if len(file.data) > MAX_MODEL_BYTES:
        raise file.error(f"holds more than {MAX_MODEL_BYTES >> 20} MiB, the limit for a power model. {_MEND}")
    value = decode(file, file.text)
    if not isinstance(value, dict) or value.get("format") != FORMAT:
        raise file.error(f"is not a power model. {_MEND}")
    if value.get("format_version") != FORMAT_VERSION:
        raise file.error(
            f"is a power model of format {value.get('format_version')!r}, and this version reads format "
            f"{FORMAT_VERSION}. Upgrade carbonplug, or fit the model again."
        )
    try:
        return msgspec.convert(value, FittedModel)
    except msgspec.ValidationError as error:
        raise file.error(f"is a damaged power model: {error}. {_MEND}") from None


def power_model_bytes(model: FittedModel) -> bytes:
    return msgspec.json.format(msgspec.json.encode(model), indent=1) + b"\n"
