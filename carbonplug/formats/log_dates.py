"""The time zone that a log names."""

from zoneinfo import ZoneInfo

from carbonplug.formats.files import File


def zone_named(name: str, file: File) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise file.error(f'"{name}" is not a time zone. Give one such as --timezone Europe/Paris.') from None
