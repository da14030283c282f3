"""What the embedded engine cannot run exactly, and therefore refuses."""

from carbonplug.errors import InputError
from carbonplug.model.platform import Platform
from carbonplug.model.profiles import BatsimOnly, Composed, Profile


def check_platform(platform: Platform) -> None:
    for host_type, hosts in platform.members.items():
        if host_type.follows_profile:
            raise InputError(
                f'{host_type.origin}: host "{platform.names[hosts.bounds[0]]}" follows a speed or state '
                "profile, which only SimGrid can run. Remove the profile."
            )


def check_profile(profile: Profile, where: str) -> None:
    if isinstance(profile, BatsimOnly):
        raise InputError(
            f'{where}: profile "{profile.name}" is of type {profile.type}, which only Batsim runs.'
        )
    if isinstance(profile, Composed):
        for step in profile.steps:
            check_profile(step, where)
    elif profile.communicates:
        raise InputError(
            f'{where}: profile "{profile.name}" communicates or moves data, which only SimGrid can run. '
            'Set its "com" to 0.'
        )
