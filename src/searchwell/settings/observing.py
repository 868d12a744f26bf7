from searchwell.settings.fields import Group


class Observing(Group):
    """Audit and telemetry"""
