from searchwell.settings.fields import Group


class Browsing(Group):
    """Local browser"""
